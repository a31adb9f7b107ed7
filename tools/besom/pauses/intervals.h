/* Stretches of time, and the statistics of a set of them. Times are nanoseconds. */
#ifndef BESOM_COMMAND_INTERVALS_H
#define BESOM_COMMAND_INTERVALS_H

#include "base/compiler.h"

struct interval {
    int64_t start, end;
};

struct intervals {
    struct interval *items;
    size_t count;
};

/* Of the lengths. A percentile is by nearest rank, so it is always a length that occurred. */
struct distribution {
    int64_t median, p99, p999, longest, total;
};

static inline int64_t interval_length(struct interval interval)
{
    return interval.end - interval.start;
}

void intervals_add_all(struct intervals *to, const struct intervals *from);
int64_t intervals_total(const struct intervals *intervals);
struct distribution intervals_distribution(const struct intervals *intervals);
void intervals_sort(struct intervals *intervals);

/* Sorts them, and joins those that overlap. */
void intervals_merge(struct intervals *intervals);

/* The least share of any window within `run` that the merged intervals leave free. The window
 * must be no longer than the run. */
double intervals_least_free_share(const struct intervals *busy, struct interval run,
                                  int64_t window);

#endif
