#include "report/stats_file.h"

#include "base/options.h"
#include "collect/stats.h"
#include "report/output.h"

#define FIELD(name)                               \
    {                                             \
#name, offsetof(struct besom_stats, name) \
    }

void stats_file_write(void)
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
    static struct output output;
    if (!output_create(&output, "stats", options.stats))
        return;
    output_print(&output, "{\n  \"format\": 1");
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        output_print(&output, ",\n  \"%s\": %lu", fields[i].name,
                     *(uint64_t *)((char *)&now + fields[i].offset));
    if (stats_long_pause_reason) {
        output_print(&output, ",\n  \"long_pause_reason\": ");
        output_print_string(&output, stats_long_pause_reason);
    }
    output_print(&output, "\n}\n");
    output_close(&output);
}
