#include "pauses/intervals.h"

#include "support/support.h"

#include <stdlib.h>

void intervals_add_all(struct intervals *to, const struct intervals *from)
{
    for (size_t index = 0; index < from->count; index++)
        ARRAY_APPEND(to, from->items[index]);
}

int64_t intervals_total(const struct intervals *intervals)
{
    int64_t total = 0;
    for (size_t index = 0; index < intervals->count; index++) {
        if (__builtin_add_overflow(total, interval_length(intervals->items[index]), &total))
            return INT64_MAX;
    }
    return total;
}

static int compare_lengths(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static int64_t at_rank(const int64_t *sorted, size_t count, size_t thousandths)
{
    return sorted[(count * thousandths + 999) / 1000 - 1];
}

struct distribution intervals_distribution(const struct intervals *intervals)
{
    size_t count = intervals->count;
    if (!count)
        return (struct distribution){ 0 };
    int64_t *lengths = must_have(calloc(count, sizeof *lengths));
    for (size_t index = 0; index < count; index++)
        lengths[index] = interval_length(intervals->items[index]);
    qsort(lengths, count, sizeof *lengths, compare_lengths);
    struct distribution distribution = {
        .median = at_rank(lengths, count, 500),
        .p99 = at_rank(lengths, count, 990),
        .p999 = at_rank(lengths, count, 999),
        .longest = lengths[count - 1],
        .total = intervals_total(intervals),
    };
    free(lengths);
    return distribution;
}

static int compare_starts(const void *left, const void *right)
{
    return COMPARE(((const struct interval *)left)->start, ((const struct interval *)right)->start);
}

void intervals_sort(struct intervals *intervals)
{
    ARRAY_SORT(intervals, compare_starts);
}

void intervals_merge(struct intervals *intervals)
{
    intervals_sort(intervals);
    struct interval *items = intervals->items;
    size_t kept = 0;
    for (size_t index = 0; index < intervals->count; index++) {
        if (!kept || items[index].start > items[kept - 1].end)
            items[kept++] = items[index];
        else if (items[index].end > items[kept - 1].end)
            items[kept - 1].end = items[index].end;
    }
    intervals->count = kept;
}

/* Sums the busy time before a moment that only moves forward. */
struct cursor {
    size_t passed; /* intervals that ended before the moment */
    int64_t total; /* their length */
};

static int64_t busy_before(const struct intervals *busy, struct cursor *cursor, int64_t moment)
{
    while (cursor->passed < busy->count && busy->items[cursor->passed].end <= moment)
        cursor->total += interval_length(busy->items[cursor->passed++]);
    bool inside = cursor->passed < busy->count && busy->items[cursor->passed].start < moment;
    return cursor->total + (inside ? moment - busy->items[cursor->passed].start : 0);
}

/* A window can slide until it starts where an interval does, or ends with the run, and lose no
 * busy time. So only those windows need to be tried. */
double intervals_least_free_share(const struct intervals *busy, struct interval run, int64_t window)
{
    struct cursor head = { 0 };
    struct cursor tail = { 0 };
    int64_t most = 0;
    for (size_t index = 0; index < busy->count; index++) {
        int64_t start = busy->items[index].start;
        if (start > run.end - window)
            start = run.end - window;
        int64_t inside = busy_before(busy, &head, start + window) - busy_before(busy, &tail, start);
        most = inside > most ? inside : most;
    }
    return (double)(window - most) / (double)window;
}
