/* The three kinds of collection. One thread at a time calls these, with all signals blocked, on a
 * private stack, and once the last sweep has finished. Each makes at most one pause. */
#ifndef BESOM_COLLECT_COLLECTION_H
#define BESOM_COLLECT_COLLECTION_H

#include "collect/pause.h"

enum cycle_outcome {
    CYCLE_MARKED,     /* the sweep has started */
    CYCLE_UNFINISHED, /* concurrent marking goes on */
    CYCLE_GAVE_UP,    /* over budget, or not worth doing this way; nothing is reclaimed */
    CYCLE_SKIPPED,    /* it could not be done safely; `failure` says why */
};

struct cycle {
    struct pause pause;
    /* Called in the pause once marking is complete, if not NULL. */
    void (*inspect)(void);
    /* Called in the pause before anything is marked, if not NULL. */
    void (*prepare)(void);

    const char *failure;
    bool was_late;       /* a last pause ran out of time to mark what had changed */
    uint64_t fixed_time; /* to stop the threads, mark the roots and find what was written */
    size_t in_use;       /* bytes, when marking ended */
};

/* Stops the program and marks everything. It drops any concurrent marking in progress. */
enum cycle_outcome cycle_collect_full(struct cycle *cycle, unsigned helpers);

/* Whether a full collection must come before the next young one. */
bool cycle_needs_full(void);

/* Marks only young blocks, and gives up if that takes more than `budget` nanoseconds. */
enum cycle_outcome cycle_collect_young(struct cycle *cycle, uint64_t budget);

/* Starts a full collection that marks while the program runs. It gives up if it could not end with
 * a short pause. */
enum cycle_outcome cycle_start_concurrent(struct cycle *cycle);

/* Marks on this thread, or waits for other markers, until the deadline or the end of the work. */
void cycle_assist(uint64_t deadline);

/* With the work finished: queues what the program has written meanwhile. */
void cycle_queue_changes(void);

/* With the work finished: tries to end in a pause, of which marking may take `budget`
 * nanoseconds. */
enum cycle_outcome cycle_finish_concurrent(struct cycle *cycle, uint64_t budget);

/* Drops any concurrent marking in progress, without a pause. */
void cycle_abandon(void);

void cycle_reset_after_fork(void);

#endif
