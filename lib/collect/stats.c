#include "collect/stats.h"

#include "heap/heap.h"
#include "os/clock.h"

#include <string.h>

/* Buckets of microseconds, each about 3% wider than the last. */
enum { BUCKETS_PER_DOUBLING = 32, BUCKET_COUNT = 32 * BUCKETS_PER_DOUBLING };

struct histogram {
    uint64_t count, total, longest; /* the last two in nanoseconds */
    uint32_t buckets[BUCKET_COUNT];
};

struct besom_stats stats;
struct stats_notes stats_notes;
const char *stats_long_pause_reason;
static struct histogram pauses, young_pauses;

static size_t bucket_of(uint64_t value)
{
    size_t doublings = 0;
    for (; value >= 2 * (uint64_t)BUCKETS_PER_DOUBLING; value /= 2)
        doublings++;
    return size_min(doublings * BUCKETS_PER_DOUBLING + value, BUCKET_COUNT - 1);
}

static uint64_t highest_in(size_t bucket)
{
    size_t doublings = size_excess(bucket / BUCKETS_PER_DOUBLING, 1);
    return ((bucket - doublings * BUCKETS_PER_DOUBLING + 1) << doublings) - 1;
}

static void add(struct histogram *histogram, uint64_t duration)
{
    histogram->count++;
    histogram->total += duration;
    histogram->longest = size_max(histogram->longest, duration);
    histogram->buckets[bucket_of(microseconds(duration))]++;
}

static uint64_t percentile(const struct histogram *histogram, unsigned percent)
{
    uint64_t rank = (histogram->count * percent + 99) / 100;
    size_t bucket = 0;
    for (uint64_t seen = histogram->buckets[0]; seen < rank && bucket + 1 < BUCKET_COUNT;)
        seen += histogram->buckets[++bucket];
    return size_min(highest_in(bucket), microseconds(histogram->longest));
}

void stats_add_stall(uint64_t duration)
{
    stats_notes.stall_total += duration;
    stats_notes.stall_longest = size_max(stats_notes.stall_longest, duration);
}

void stats_add_pause(uint64_t duration, bool young)
{
    add(&pauses, duration);
    if (young)
        add(&young_pauses, duration);
}

struct besom_stats stats_read(void)
{
    struct besom_stats now = stats;
    now.reclaimed_bytes = heap.reclaimed;
    now.heap_bytes = heap_resident_bytes();
    now.pause_count = pauses.count;
    now.pause_total_us = microseconds(pauses.total);
    now.pause_p99_us = percentile(&pauses, 99);
    now.pause_max_us = microseconds(pauses.longest);
    now.young_pause_median_us = percentile(&young_pauses, 50);
    return now;
}

void stats_reset_after_fork(void)
{
    /* Most children never collected, and need not touch these pages. */
    if (pauses.count == 0 && stats_notes.stall_total == 0)
        return;
    stats = (struct besom_stats){ .live_bytes = stats.live_bytes };
    stats_long_pause_reason = NULL;
    stats_notes = (struct stats_notes){ 0 };
    heap.reclaimed = 0;
    memset(&pauses, 0, sizeof pauses);
    memset(&young_pauses, 0, sizeof young_pauses);
}
