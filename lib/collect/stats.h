/* Counts of collections and pauses. The collector's lock guards them. */
#ifndef BESOM_COLLECT_STATS_H
#define BESOM_COLLECT_STATS_H

#include "base/compiler.h"

#include <besom.h>

/* The accounts keep its counts of collections and live_bytes; stats_read derives the rest. */
extern struct besom_stats stats;

/* Why the last collection that should have been concurrent was not, or NULL. */
extern const char *stats_long_pause_reason;

void stats_add_pause(uint64_t duration, bool young);
struct besom_stats stats_read(void);

/* A child of fork counts its own collections. */
void stats_reset_after_fork(void);

#endif
