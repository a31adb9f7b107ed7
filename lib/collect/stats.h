/* Counts of collections and pauses. The collector's lock guards them. */
#ifndef BESOM_COLLECT_STATS_H
#define BESOM_COLLECT_STATS_H

#include "base/compiler.h"

#include <besom.h>

/* The accounts keep its counts of collections and live_bytes; stats_read derives the rest. */
extern struct besom_stats stats;

/* Why the last collection that should have been concurrent was not, or NULL. */
extern const char *stats_long_pause_reason;

/* How a full collection marked. */
enum marking_way { MARKING_BRIEF, MARKING_CONCURRENT, MARKING_FORKED, MARKING_STOPPED };

/* What the API's structure has no place for. Any thread may read one field at a time. */
extern struct stats_notes {
    enum marking_way way;                /* of the last full collection */
    const char *skip_reason;             /* of the last skip */
    bool is_skipping;                    /* no collection has finished since */
    uint64_t untimely_pauses;            /* see pause.h */
    uint64_t stall_total, stall_longest; /* nanoseconds */
} stats_notes;

void stats_add_stall(uint64_t duration);
void stats_add_pause(uint64_t duration, bool young);

/* Without the lock, the figures may be of slightly different moments. */
struct besom_stats stats_read(void);

/* A child of fork counts its own collections. */
void stats_reset_after_fork(void);

#endif
