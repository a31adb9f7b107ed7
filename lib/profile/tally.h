/* Counting allocations and frees in the profile. */
#ifndef BESOM_PROFILE_TALLY_H
#define BESOM_PROFILE_TALLY_H

#include "glibc/glibc.h"
#include "profile/stacks.h"
#include "profile/store.h"
#include "profile/timeline.h"

/* Once, before the rest. */
void tally_init(void);

/* Starts this process's profile, unless that has been tried. */
void tally_open(void);

/* For a block that was swept, perhaps by a thread that libc does not know. */
void tally_reclaimed(uint32_t site, size_t size);

/* Sets one of enum profile_flags. */
void tally_note(unsigned flag);

/* Brings the timeline up to the present. */
void tally_note_time(void);

void tally_reset_after_fork(void);

/* The rest is inline, because under sampling it is most of what profiling costs. */

/* The blank stack. NULL without a profile, or if a thread of Besom's own may sweep, as it does for
 * `besom control`. Set when the profile is opened. */
extern struct profile_stack *tally_private_blank __attribute__((visibility("hidden")));

/* Whether no other thread can be counting. */
static ALWAYS_INLINE bool tally_is_alone(void)
{
    return glibc_is_single_threaded() && tally_private_blank;
}

static ALWAYS_INLINE struct profile_counts counts_of_allocation(size_t size)
{
    return (struct profile_counts){ 1, (int64_t)size, 0, 1, (int64_t)size };
}

static ALWAYS_INLINE struct profile_counts counts_of_free(size_t size, bool is_temporary)
{
    return (struct profile_counts){ 0, 0, is_temporary, -1, -(int64_t)size };
}

static ALWAYS_INLINE void tally_change_counts(struct profile_tally *tally,
                                              struct profile_counts change, int64_t peak_bytes)
{
    if (tally->peak_seen != peak_bytes) {
        tally->peak_blocks = tally->counts.blocks;
        tally->peak_bytes = tally->counts.bytes;
        tally->peak_seen = peak_bytes;
    }
    profile_counts_add(&tally->counts, change);
}

static ALWAYS_INLINE void tally_change_stack(struct profile_stack *stack,
                                             struct profile_counts change)
{
    struct profile_header *header = store_header;
    tally_change_counts(&stack->counted, change, header->peak_bytes);
    header->allocations += change.allocations;
    header->bytes += change.bytes;
    /* Only a batch has both allocations and frees. */
    if (change.allocations) {
        if (header->bytes > header->peak_bytes)
            header->peak_bytes = header->bytes;
        timeline_follow_rise(header);
    }
    if (change.blocks < change.allocations)
        timeline_follow_fall(header);
}

uint32_t tally_any_allocation(uint32_t site, size_t size);
void tally_any_free(uint32_t site, size_t size, bool is_temporary);

/* Site 0 means that the block has no stack. Returns the site that it was counted at, or 0. */
static ALWAYS_INLINE uint32_t tally_allocation(uint32_t site, size_t size)
{
    if (site || !tally_is_alone())
        return tally_any_allocation(site, size);
    tally_change_stack(tally_private_blank, counts_of_allocation(size));
    return stacks.blank_site;
}

/* For the site that tally_allocation returned, here or before a fork. */
static ALWAYS_INLINE void tally_free(uint32_t site, size_t size, bool is_temporary)
{
    if (site != stacks.blank_site || !tally_is_alone())
        tally_any_free(site, size, is_temporary);
    else
        tally_change_stack(tally_private_blank, counts_of_free(size, is_temporary));
}

#endif
