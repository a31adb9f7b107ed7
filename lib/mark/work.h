/* The marking work that all markers share: the grey set, apart from what each holds itself. */
#ifndef BESOM_MARK_WORK_H
#define BESOM_MARK_WORK_H

#include "base/compiler.h"

enum work_type {
    /* Scan this memory. The first two are also the scan methods. */
    WORK_PLAIN,
    WORK_TRACKED,
    /* Scan those of these pages that hold data, as one of the above. */
    WORK_SPARSE_PLAIN,
    WORK_SPARSE_TRACKED,
    /* Scan this root memory, which the program may unmap at any moment. */
    WORK_ROOT,
    /* The same in a pause, for memory that can be read directly. */
    WORK_STOPPED_ROOT,
    /* Scan what marked blocks of one kind lie in this part of the heap. */
    WORK_RESCAN_PLAIN,
    WORK_RESCAN_TRACKED,
    /* Mark the blocks that are in doubt in these spans. */
    WORK_SETTLE_DOUBTS,
    /* Find what has been written in this part of the heap, or in the roots. */
    WORK_HARVEST_PAGES,
    WORK_HARVEST_CARDS,
    WORK_HARVEST_ROOTS,
    /* Forget what has been written in this part of the heap. */
    WORK_CLEAN_PAGES,
    WORK_CLEAN_CARDS,
    /* Scan these blocks by their shape, which is also a scan method; or their pages that hold data.
     */
    WORK_SHAPED,
    WORK_SPARSE_SHAPED,
};

enum { WORK_TYPE_BITS = 4 };

struct work {
    uintptr_t start;
    size_t size_and_type;
};

static inline struct work work_of(enum work_type type, struct range range)
{
    return (struct work){ range.start, (range.end - range.start) << WORK_TYPE_BITS | type };
}

static inline enum work_type work_type(struct work work)
{
    return (enum work_type)(work.size_and_type & ((1 << WORK_TYPE_BITS) - 1));
}

static inline struct range work_range(struct work work)
{
    return (struct range){ work.start, work.start + (work.size_and_type >> WORK_TYPE_BITS) };
}

/* If the pool cannot grow, the work is dropped and work_take_overflow says so. */
void work_give(const struct work *items, size_t count);

/* Takes up to `most` items. A marker is busy from the first time that it gets some, which it tells
 * by `*busy`, until work_rest. */
size_t work_take(struct work *items, size_t most, bool *busy);

/* Hands back what a busy marker has left. */
void work_rest(const struct work *items, size_t count, bool *busy);

/* During a recall: what is in the pool now waits until all work given later is finished. */
void work_postpone(void);

/* Whether the pool is empty and no marker is busy. */
bool work_is_finished(void);

/* Whether a busy marker should give some of its work to an idle one. */
bool work_is_wanted(void);

/* Waits for work to appear, until the deadline at most. False if there is none. With
 * `until_finished` it also returns once all work is finished. */
bool work_await(uint64_t deadline, bool until_finished);

/* From a recall to its end no marker is busy: each hands its work back and gets no more. */
void work_recall(void);
void work_end_recall(void);
bool work_is_recalled(void);

/* In a copy of the process made during a recall: ends that, and forgets the other markers. */
void work_reset_in_copy(void);

bool work_take_overflow(void);

/* Drops all work, and returns the pool's memory. No marker may be busy. */
void work_clear(void);

#endif
