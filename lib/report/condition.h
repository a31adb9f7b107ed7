/* What is in effect in this process, as its operator needs to know it. */
#ifndef BESOM_REPORT_CONDITION_H
#define BESOM_REPORT_CONDITION_H

#include "collect/stats.h"

/* Each reason is a constant, and NULL if there is nothing to explain. */
struct condition {
    enum marking_way way;
    const char *way_reason;
    const char *untracked_reason; /* why written pages are not tracked */
    const char *held_reason;      /* why growth starts no collection */
    const char *skip_reason;      /* why the last collection was skipped, if it was */
    size_t limit;                 /* or SIZE_MAX */
    unsigned growth;
    bool reclaim;
    bool is_over_limit; /* the live data is */
};

/* Any thread may ask, without a lock. */
struct condition condition_now(void);

/* Finds out what is otherwise learnt only at a large collection. It opens files for a moment. */
void condition_inquire(void);

const char *marking_way_name(enum marking_way way);

#endif
