/* Besom's address space.
 *
 * Everything that Besom maps lies in one window, inside one TiB-aligned stretch, so byte 5 of every
 * heap pointer is the same. The window is cut into fixed regions that grow upward and never move.
 * Where addresses have only 39 bits it is narrow, and lies in one stretch of 64 GiB.
 *
 * The window is normally reserved whole. Under a limit on address space it is "tight" instead: only
 * what is in use is mapped, and the rest stays free because the kernel places nothing so low. */
#ifndef BESOM_OS_REGION_H
#define BESOM_OS_REGION_H

#include "os/pages.h"

enum region_name {
    REGION_SMALL_BLOCKS,
    REGION_LARGE_BLOCKS,
    REGION_SPANS,
    REGION_SPAN_SUMMARIES,
    REGION_SPAN_AVAILABILITY,
    REGION_FREE_CHECKS,
    REGION_PAGE_OWNERS,
    REGION_LARGE_RECORDS,
    REGION_SHUNNED_PLACES,
    REGION_CARDS,
    REGION_METADATA,
    REGION_MARK_WORK,
    REGION_FREED_BITS,
    REGION_VERDICT,
    REGION_SURVEY,
    REGION_STACKS,
    REGION_FORK_WITNESS,
    REGION_THREAD_STATES,
    REGION_THREAD_LIST,
    REGION_KERNEL_HELD,
    REGION_SPAN_LABELS,
    REGION_LARGE_LABELS,
    REGION_SITES,
    REGION_COUNT
};

/* Chooses the window on the first call. Async-signal-safe, like everything here. */
void *region_start(enum region_name name);
size_t region_capacity(enum region_name name);

/* Makes at least the first `size` bytes usable; new ones read as zero. False if there is no
 * room. */
bool region_commit(enum region_name name, size_t size);

/* The same for a region that fills from the bottom: part of it uses huge pages. One thread at
 * a time may call it. */
bool region_commit_dense(enum region_name name, size_t size);

/* From now on all of it does, even if they are slow to come. */
void region_stay_huge(void);

/* Faults in fresh pages of such a region together, where that is cheaper and they will all be
 * used. */
void region_populate(enum region_name name, size_t offset, size_t size);

/* The part that region_commit has made usable. It never shrinks. */
struct range region_committed(enum region_name name);

struct range window_range(void);

/* Whether a mapping lies wholly in Besom's regions. */
bool window_owns(struct range mapping);

bool window_is_tight(void);
const char *window_tightness_reason(void);

/* Unmaps the part of the window that is only reserved. */
void window_tighten(void);

/* Whether the kernel has ever refused to commit a region, as it may with strict overcommit. */
bool window_was_refused(void);

#endif
