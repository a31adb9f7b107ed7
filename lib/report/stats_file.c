#include "report/stats_file.h"

#include "base/options.h"
#include "collect/schedule.h"
#include "heap/heap.h"
#include "os/clock.h"
#include "report/condition.h"

#define FIELD(name)                               \
    {                                             \
#name, offsetof(struct besom_stats, name) \
    }

static void print_number(struct output *output, const char *key, uint64_t value)
{
    output_print(output, ",\n  \"%s\": %lu", key, value);
}

static void print_switch(struct output *output, const char *key, bool value)
{
    output_print(output, ",\n  \"%s\": %s", key, value ? "true" : "false");
}

/* Without a text, there is no key. */
static void print_text(struct output *output, const char *key, const char *text)
{
    if (!text)
        return;
    output_print(output, ",\n  \"%s\": ", key);
    output_print_string(output, text);
}

static void print_counts(struct output *output)
{
    static const struct {
        const char *name;
        size_t offset;
    } fields[] = {
        FIELD(collections_full),    FIELD(collections_young), FIELD(collections_concurrent),
        FIELD(collections_skipped), FIELD(reclaimed_bytes),   FIELD(live_bytes),
        FIELD(heap_bytes),          FIELD(pause_count),       FIELD(pause_total_us),
        FIELD(pause_p99_us),        FIELD(pause_max_us),      FIELD(young_pause_median_us),
        FIELD(collections_forked),
    };
    struct besom_stats now = stats_read();
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        print_number(output, fields[i].name, *(uint64_t *)((char *)&now + fields[i].offset));
    print_number(output, "stall_total_us", microseconds(stats_notes.stall_total));
    print_number(output, "stall_max_us", microseconds(stats_notes.stall_longest));
    print_number(output, "in_use_bytes", heap.in_use);
}

static void print_condition(struct output *output)
{
    struct condition now = condition_now();
    if (now.limit != SIZE_MAX)
        print_number(output, "limit_bytes", now.limit);
    print_number(output, "growth_percent", now.growth);
    print_switch(output, "reclaim", now.reclaim);
    print_switch(output, "over_limit", now.is_over_limit);
    print_switch(output, "skipping", now.skip_reason || schedule_is_forbidden());
    print_text(output, "marking", marking_way_name(now.way));
    print_text(output, "marking_reason", now.way_reason);
    print_text(output, "untracked_reason", now.untracked_reason);
    print_text(output, "held_reason", now.held_reason);
    print_text(output, "skip_reason", stats_notes.skip_reason);
    print_text(output, "long_pause_reason", stats_long_pause_reason);
}

void stats_print(struct output *output)
{
    output_print(output, "{\n  \"format\": 1");
    print_counts(output);
    print_condition(output);
    output_print(output, "\n}\n");
}

void stats_file_write(void)
{
    static struct output output;
    if (!output_create(&output, "stats", options.stats))
        return;
    stats_print(&output);
    output_close(&output);
}
