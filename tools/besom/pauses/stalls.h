/* A stall is a stretch in which one thread gets none of its own work done: pauses, its assists and
 * its waits for the collector together. Pieces count as one if the gap between them is at most a
 * hundredth of the longer, since nobody feels the difference. */
#ifndef BESOM_COMMAND_STALLS_H
#define BESOM_COMMAND_STALLS_H

#include "pauses/trace.h"

/* `stopped` is the trace's pauses, merged. The result is empty if there was no stall. */
struct interval stalls_longest(const struct trace *trace, const struct intervals *stopped);

#endif
