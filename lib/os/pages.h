/* Giving back, replacing and moving Besom's own pages. The program may have locked or sealed some,
 * and a page that the kernel refuses never keeps the rest from being done. */
#ifndef BESOM_OS_PAGES_H
#define BESOM_OS_PAGES_H

#include "base/compiler.h"

#include <sys/mman.h>

/* Unaccounted, because regions never shrink and fork refuses a mapping larger than the machine. */
#define OWN_MAPPING (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

/* Whether the kernel's overcommit policy allows one mapping of that size. */
bool memory_would_be_granted(size_t size);

/* Whether it charges for pages that are mapped but not in use. False if /proc does not say. */
bool memory_is_strictly_charged(void);

/* Gives the pages back to the OS; they stay usable and read as zero. False if some were kept. */
bool memory_discard(void *start, size_t size);

/* The same for pages that are free, which it also unlocks. Those that must stay are zeroed. */
void memory_release(struct range pages);

/* Gives back their addresses too, until memory_reacquire. False, with nothing done, if it cannot.
 */
bool memory_unmap(struct range pages);

/* Maps released pages again, whether or not they were unmapped. False if there is no room. */
bool memory_reacquire(struct range pages);

/* Replaces the whole pages inside the range with fresh ones, whatever the program did to them.
 * False if some remain. */
bool memory_renew(struct range range);

/* Puts one huge page in place of those from there on, of which some must be in memory. From Linux
 * 6.1. Unlike MADV_HUGEPAGE, it does not have the kernel fill pages that are released later. */
bool memory_make_huge(uintptr_t start);

/* Like memcpy from the start of one page to that of another, but pages of zeros stay untouched. */
void memory_copy_sparsely(uintptr_t to, struct range from);

/* The same for whole pages, which it takes from the source, without copying where it can. Both
 * places stay mapped throughout, but the contents are in neither for a moment. */
void memory_move(uintptr_t to, struct range from);

#endif
