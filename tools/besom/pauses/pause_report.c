#include "pauses/pause_report.h"

#include "pauses/stalls.h"
#include "support/support.h"
#include "support/table.h"
#include "support/units.h"

#include <stdlib.h>
#include <string.h>

/* No release collects a smaller heap unless it is told to. */
#define COLLECTED_HEAP_LEAST (8.0 * MIB)

/* How the trace's names read in the table. One that is not here stands as it is. */
static const struct title {
    enum category category;
    const char *name, *title;
} titles[] = {
    { CATEGORY_PHASE, "stop", "stop the threads" },
    { CATEGORY_PHASE, "roots", "scan roots" },
    { CATEGORY_PHASE, "dirty", "scan dirty blocks" },
    { CATEGORY_PHASE, "weak", "weak references" },
    { CATEGORY_ASSIST, "assist", "mark assists" },
    { CATEGORY_ASSIST, "sweep", "sweeping" },
    { CATEGORY_CONCURRENT, "mark", "concurrent marking" },
};

struct pause_report pause_report_from(struct trace trace)
{
    struct pause_report report = { .trace = trace };
    trace_gather(&trace, CATEGORY_PAUSE, &report.pauses);
    report.lengths = intervals_distribution(&report.pauses);
    intervals_add_all(&report.stopped, &report.pauses);
    intervals_merge(&report.stopped);
    intervals_add_all(&report.held_up, &report.pauses);
    trace_gather(&trace, CATEGORY_ASSIST, &report.held_up);
    intervals_merge(&report.held_up);
    report.longest_stall = stalls_longest(&trace, &report.stopped);
    return report;
}

const char *pause_report_title(enum category category, const char *name)
{
    for (size_t index = 0; index < COUNT_OF(titles); index++) {
        if (titles[index].category == category && strcmp(titles[index].name, name) == 0)
            return titles[index].title;
    }
    return name;
}

static void add_lengths(json_t *table, const char *title, const struct intervals *intervals)
{
    struct distribution lengths = intervals_distribution(intervals);
    char count[24];
    snprintf(count, sizeof count, "%zu", intervals->count);
    table_add_row(table, title, count, duration_label(lengths.median).text,
                  duration_label(lengths.p99).text, duration_label(lengths.p999).text,
                  duration_label(lengths.longest).text, duration_label(lengths.total).text, NULL);
}

static void add_category(json_t *table, const struct trace *trace, enum category category)
{
    for (size_t index = 0; index < trace->series[category].count; index++) {
        const struct series *series = &trace->series[category].items[index];
        add_lengths(table, pause_report_title(category, series->name), &series->intervals);
    }
}

static json_t *lengths_table(const char *heading, const struct trace *trace, enum category category)
{
    json_t *table = json_array();
    table_add_row(table, heading, "count", "median", "p99", "p99.9", "longest", "total", NULL);
    add_category(table, trace, category);
    return table;
}

static json_t *pauses_table(const struct pause_report *report)
{
    json_t *table = lengths_table("Pauses", &report->trace, CATEGORY_PAUSE);
    add_lengths(table, "all pauses", &report->pauses);
    return table;
}

static json_t *outside_table(const struct trace *trace)
{
    json_t *table = lengths_table("Outside pauses", trace, CATEGORY_ASSIST);
    if (!trace->series[CATEGORY_ASSIST].count)
        table_add_row(table, pause_report_title(CATEGORY_ASSIST, "assist"), "0", NULL);
    add_category(table, trace, CATEGORY_CONCURRENT);
    return table;
}

static struct label utilisation_label(const struct intervals *busy, struct interval run, int64_t ms)
{
    if (ms * NANOSECONDS_PER_MS > interval_length(run))
        return (struct label){ "-" };
    return percent_label(intervals_least_free_share(busy, run, ms * NANOSECONDS_PER_MS));
}

static void add_utilisation(json_t *table, const char *title, const struct intervals *busy,
                            struct interval run)
{
    table_add_row(table, title, utilisation_label(busy, run, 1).text,
                  utilisation_label(busy, run, 10).text, utilisation_label(busy, run, 100).text,
                  NULL);
}

static json_t *utilisation_table(const struct pause_report *report)
{
    json_t *table = json_array();
    table_add_row(table, "Minimum mutator utilisation", "1 ms", "10 ms", "100 ms", NULL);
    add_utilisation(table, "pauses only", &report->stopped, report->trace.run);
    add_utilisation(table, "with assists and sweeping", &report->held_up, report->trace.run);
    return table;
}

static double ratio(double part, int64_t whole)
{
    return whole ? part / (double)whole : 0;
}

static json_t *cost_table(const struct pause_report *report)
{
    const struct trace *trace = &report->trace;
    int64_t elapsed = interval_length(trace->run);
    double per_ms = ratio(trace->reclaimed_bytes * NANOSECONDS_PER_MS, report->lengths.total);
    json_t *table = json_array();
    table_add_row(table, "Cost and yield", "overall", NULL);
    table_add_row(table, "share of time in the collector",
                  percent_label(ratio((double)intervals_total(&report->held_up), elapsed)).text,
                  NULL);
    table_add_row(table, "share of time in pauses",
                  percent_label(ratio((double)intervals_total(&report->stopped), elapsed)).text,
                  NULL);
    table_add_row(table, "reclaimed", bytes_label(trace->reclaimed_bytes).text, NULL);
    table_add_row(table, "reclaimed per ms of pause", bytes_label(per_ms).text, NULL);
    return table;
}

/* When the longest pause began, since the start of the run. */
static int64_t longest_start(const struct pause_report *report)
{
    int64_t first = INT64_MAX;
    for (size_t index = 0; index < report->pauses.count; index++) {
        struct interval pause = report->pauses.items[index];
        if (interval_length(pause) == report->lengths.longest && pause.start < first)
            first = pause.start;
    }
    return first - report->trace.run.start;
}

static const char *reason_for_no_pauses(const struct trace *trace)
{
    if (trace->held_reason)
        return trace->held_reason;
    return trace->tells_holds || trace->peak_heap_bytes < COLLECTED_HEAP_LEAST
               ? "the heap never grew enough to need a collection"
               : "this trace does not say why";
}

static char *describe_pauses(const struct pause_report *report)
{
    const struct trace *trace = &report->trace;
    struct label elapsed = duration_label(interval_length(trace->run));
    if (!report->pauses.count)
        return text_format("No pauses in %s: %s.", elapsed.text, reason_for_no_pauses(trace));
    return text_format(
        "%zu pause%s and %zu finished collection%s in %s. The longest took %s, at %s.",
        report->pauses.count, plural(report->pauses.count, "s"), trace->sweeps.count,
        plural(trace->sweeps.count, "s"), elapsed.text,
        duration_label(report->lengths.longest).text, duration_label(longest_start(report)).text);
}

static json_t *summary_of(const struct pause_report *report)
{
    const struct trace *trace = &report->trace;
    char *text = NULL;
    size_t length;
    FILE *out = must_have(open_memstream(&text, &length));
    char *pauses = describe_pauses(report);
    fputs(pauses, out);
    free(pauses);
    if (!report->pauses.count && trace->heap.count)
        fprintf(out, " The heap reached %s.", bytes_label(trace->peak_heap_bytes).text);
    if (!trace->exited)
        fputs(" The trace stops before the program's exit.", out);
    if (interval_length(report->longest_stall))
        fprintf(out,
                "\nThe longest stall of a thread, pauses and assists together, took %s, at %s.",
                duration_label(interval_length(report->longest_stall)).text,
                duration_label(report->longest_stall.start - trace->run.start).text);
    if (report->pauses.count && trace->held_reason)
        fprintf(out, "\nFor part of the run growth started no collection: %s.", trace->held_reason);
    fclose(out);
    json_t *summary = json_string(text);
    free(text);
    return summary;
}

json_t *pause_report_text(const struct pause_report *report)
{
    const struct trace *trace = &report->trace;
    json_t *tables =
        !report->pauses.count
            ? json_array()
            : json_pack("[ooooo]", pauses_table(report),
                        lengths_table("Inside pauses", trace, CATEGORY_PHASE), outside_table(trace),
                        utilisation_table(report), cost_table(report));
    return must_have(json_pack("{so so so}", "title",
                               json_sprintf("%s (process %lld)", trace->program, trace->process),
                               "summary", summary_of(report), "tables", tables));
}

void pause_report_print(const struct pause_report *report, FILE *out)
{
    json_t *text = pause_report_text(report);
    fprintf(out, "besom pauses: %s\n%s\n", json_string_value(json_object_get(text, "title")),
            json_string_value(json_object_get(text, "summary")));
    json_t *tables = json_object_get(text, "tables");
    for (size_t index = 0; index < json_array_size(tables); index++) {
        fputc('\n', out);
        table_print(json_array_get(tables, index), out);
    }
    json_decref(text);
}
