/* `besom status --prometheus`: the text format, which wants each metric's lines together. */
#include "control/status_output.h"

#include "support/support.h"
#include "support/text.h"

#include <stdlib.h>

#define MICROSECONDS 1e6

/* A name that ends in _total is a counter's. Rows with one name differ in their label. */
static const struct metric {
    const char *name, *key, *help;
    const char *label;
} metrics[] = {
    { "heap_bytes", "heap_bytes", "Memory that the heap holds.", "" },
    { "in_use_bytes", "in_use_bytes", "Blocks that are neither freed nor reclaimed.", "" },
    { "live_bytes", "live_bytes", "What the last collection found reachable.", "" },
    { "limit_bytes", "limit_bytes", "The soft limit, if there is one.", "" },
    { "over_limit", "over_limit", "Whether the live data is over the limit.", "" },
    { "reclaiming", "reclaim", "Whether the option reclaim is on.", "" },
    { "reclaimed_bytes_total", "reclaimed_bytes", "Memory that was lost, and reclaimed.", "" },
    { "collections_total", "collections_full", "Finished collections.", ",kind=\"full\"" },
    { "collections_total", "collections_young", NULL, ",kind=\"young\"" },
    { "concurrent_collections_total", "collections_concurrent",
      "Full collections that marked beside the program.", "" },
    { "forked_collections_total", "collections_forked",
      "Concurrent collections that marked in a twin.", "" },
    { "skipped_collections_total", "collections_skipped",
      "Collections that were due, and not made.", "" },
    { "skipping", "skipping", "Whether collections are being skipped now.", "" },
    { "pauses_total", "pause_count", "Times that every thread was stopped.", "" },
    { "pause_seconds_total", "pause_total_us", "Time for which every thread was stopped.", "" },
    { "longest_pause_seconds", "pause_max_us", "The longest pause so far.", "" },
    { "stall_seconds_total", "stall_total_us", "Time that threads spent in the collector.", "" },
    { "longest_stall_seconds", "stall_max_us", "The longest stall of any thread so far.", "" },
};

static void print_heading(const char *name, const char *help, FILE *out)
{
    fprintf(out, "# HELP besom_%s %s\n# TYPE besom_%s %s\n", name, help, name,
            strstr(name, "_total") ? "counter" : "gauge");
}

static void print_sample(const char *name, const struct member *member, const char *label,
                         double value, FILE *out)
{
    char *program = text_escape(member->name);
    fprintf(out, "besom_%s{pid=\"%d\",program=\"", name, member->id);
    for (const char *byte = program; *byte; byte++)
        fprintf(out, "%s%c", *byte == '"' || *byte == '\\' ? "\\" : "", *byte);
    fprintf(out, "\"%s} %.16g\n", label, value);
    free(program);
}

static void print_metric(const struct metric *metric, struct members members, FILE *out)
{
    if (metric->help)
        print_heading(metric->name, metric->help, out);
    for (const struct member *member = members.items; member < members.items + members.count;
         member++) {
        json_t *value = json_object_get(member_statistics(member), metric->key);
        double number = json_is_true(value) ? 1 : json_number_value(value);
        if (value)
            print_sample(metric->name, member, metric->label,
                         strstr(metric->name, "_seconds") ? number / MICROSECONDS : number, out);
    }
}

static void print_marking(const struct member *member, FILE *out)
{
    static const char *const ways[] = { "brief", "concurrent", "forked", "stopped" };
    const char *way = member_text(member, "marking");
    for (size_t index = 0; way && index < COUNT_OF(ways); index++) {
        char *label = text_format(",way=\"%s\"", ways[index]);
        print_sample("marking", member, label, strcmp(way, ways[index]) == 0, out);
        free(label);
    }
}

void status_print_metrics(struct members members, FILE *out)
{
    print_heading("up", "Whether the process answered.", out);
    for (size_t index = 0; index < members.count; index++)
        print_sample("up", &members.items[index], "", members.items[index].answer != NULL, out);
    for (size_t index = 0; index < COUNT_OF(metrics); index++)
        print_metric(&metrics[index], members, out);
    print_heading("marking", "How the last full collection marked.", out);
    for (size_t index = 0; index < members.count; index++)
        print_marking(&members.items[index], out);
}
