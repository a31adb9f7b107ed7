#include "trial.h"

#include "cycles.h"
#include "meter.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

static struct besom_stats besom_stats(void)
{
    struct besom_stats stats;
    besom_get_stats(&stats, sizeof stats);
    return stats;
}

static void collect(void)
{
    int error = besom_collect();
    if (error)
        errx(EXIT_FAILURE, "Besom cannot collect here: %s", strerror(error));
}

/* The bytes in all allocated blocks. A collection is the census: it keeps each or reclaims it. So
 * no strategy keeps its own score. */
static int64_t take_census(void)
{
    uint64_t reclaimed_before = besom_stats().reclaimed_bytes;
    collect();
    struct besom_stats after = besom_stats();
    return (int64_t)(after.live_bytes + after.reclaimed_bytes - reclaimed_before);
}

/* The workload leaves dead frames full of pointers. If later calls laid their frames over those, a
 * word of padding could keep a whole structure. So it runs further down the stack than they go. */
static __attribute__((noinline)) long run_apart(long (*workload)(void))
{
    char gap[16384];
    explicit_bzero(gap, sizeof gap);
    long checksum = workload();
    explicit_bzero(gap, sizeof gap);
    return checksum;
}

/* Garbage that a strategy has just not come to yet is no leak, so each gets a last chance. */
static void tidy_up(void)
{
    if (strategy == REFCOUNT_CYCLES)
        cycles_collect(OLDEST);
    else if (!strategy_counts())
        collect();
}

static json_t *samples_to_json(const struct reading *reading)
{
    json_t *list = json_array();
    for (size_t index = 0; index < reading->sample_count; index++) {
        struct sample sample = reading->samples[index];
        json_array_append_new(list, json_pack("[I, I]", (json_int_t)sample.time_ns / 1000,
                                              (json_int_t)sample.resident_bytes));
    }
    return list;
}

static void put(json_t *result, const char *key, int64_t value)
{
    json_object_set_new(result, key, json_integer(value));
}

json_t *trial_run(long (*workload)(void), enum strategy chosen)
{
    strategy = chosen;
    meter_prepare();
    int64_t allocated_before = take_census();
    struct besom_stats before = besom_stats();
    if (strategy_counts())
        besom_disable();

    meter_start();
    long checksum = run_apart(workload);
    meter_check();
    struct besom_stats after = besom_stats();
    uint64_t young = after.collections_young - before.collections_young + cycles_collections(0) +
                     cycles_collections(1);
    uint64_t full = after.collections_full - before.collections_full + cycles_collections(OLDEST);
    tidy_up();
    const struct reading *reading = meter_stop();

    if (strategy_counts())
        besom_enable();
    int64_t leaked = take_census() - allocated_before;

    json_t *result = json_object();
    put(result, "leaked_bytes", leaked);
    put(result, "peak_bytes", reading->peak_bytes);
    put(result, "time_us", reading->elapsed_ns / 1000);
    put(result, "longest_stall_us", reading->longest_stall_ns / 1000);
    put(result, "collections_young", (int64_t)young);
    put(result, "collections_full", (int64_t)full);
    put(result, "checksum", checksum);
    json_object_set_new(result, "memory", samples_to_json(reading));
    return result;
}
