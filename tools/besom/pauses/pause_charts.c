/* The numbers behind the page, which tools/viewer/trace.js describes. A very long series is thinned
 * in a way that keeps its peaks, so that the page stays small and hides no outlier. */
#include "pauses/pause_report.h"

#include "support/support.h"
#include "support/units.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_EVENTS = 50000, /* of one name; more are thinned */
    THINNED_EVENTS = 10000,
    BINS_PER_DECADE = 5,
    BINS = 13 * BINS_PER_DECADE,
};

static const char *const categories[CATEGORY_COUNT] = { "pause", "phase", "assist", "concurrent" };

#define SHORTEST_BIN_MS 1e-3
#define SHORTEST_WINDOW_NS 1e5

static double milliseconds(int64_t nanoseconds)
{
    return (double)nanoseconds / NANOSECONDS_PER_MS;
}

static size_t points_per_group(size_t count)
{
    return count <= MOST_EVENTS ? 1 : (count + THINNED_EVENTS - 1) / THINNED_EVENTS;
}

static struct intervals group_at(const struct intervals *all, size_t first, size_t step)
{
    return (struct intervals){ all->items + first, size_min(step, all->count - first) };
}

static struct interval longest_of(struct intervals group)
{
    struct interval longest = group.items[0];
    for (size_t index = 1; index < group.count; index++) {
        if (interval_length(group.items[index]) > interval_length(longest))
            longest = group.items[index];
    }
    return longest;
}

/* The longest in each group of `step` neighbours. They are also appended to `kept`, if given. */
static json_t *series_json(enum category category, struct series series, size_t step,
                           int64_t origin, struct intervals *kept)
{
    json_t *gaps = json_array();
    json_t *lengths = json_array();
    json_t *totals = json_array();
    intervals_sort(&series.intervals);
    for (size_t first = 0; first < series.intervals.count; first += step) {
        struct intervals group = group_at(&series.intervals, first, step);
        struct interval longest = longest_of(group);
        json_array_append_new(gaps, json_integer(longest.start - origin));
        json_array_append_new(lengths, json_integer(interval_length(longest)));
        if (step > 1)
            json_array_append_new(totals, json_integer(intervals_total(&group)));
        if (kept)
            ARRAY_APPEND(kept, longest);
        origin = longest.start;
    }
    return json_pack("{ss ss ss sI sI so so so}", "category", categories[category], "name",
                     series.name, "title", pause_report_title(category, series.name), "count",
                     (json_int_t)series.intervals.count, "step", (json_int_t)step, "gaps", gaps,
                     "lengths", lengths, "totals", totals);
}

/* [from, to, count] for each bin that is not empty. */
static json_t *pause_histogram(const struct intervals *pauses)
{
    json_int_t counts[BINS] = { 0 };
    for (size_t index = 0; index < pauses->count; index++) {
        double scaled =
            fmax(1, milliseconds(interval_length(pauses->items[index])) / SHORTEST_BIN_MS);
        counts[size_min((size_t)(log10(scaled) * BINS_PER_DECADE), BINS - 1)]++;
    }
    json_t *bins = json_array();
    for (int bin = 0; bin < BINS; bin++) {
        double from = SHORTEST_BIN_MS * exp10((double)bin / BINS_PER_DECADE);
        double to = SHORTEST_BIN_MS * exp10((double)(bin + 1) / BINS_PER_DECADE);
        if (counts[bin])
            json_array_append_new(bins, json_pack("[ffI]", from, to, counts[bin]));
    }
    return bins;
}

/* Fills `shown` with the pauses that the page has. */
static json_t *all_series(const struct trace *trace, struct intervals *shown)
{
    json_t *all = json_array();
    for (enum category category = 0; category < CATEGORY_COUNT; category++) {
        bool is_pause = category == CATEGORY_PAUSE;
        for (size_t index = 0; index < trace->series[category].count; index++) {
            struct series series = trace->series[category].items[index];
            json_t *json = series_json(category, series, points_per_group(series.intervals.count),
                                       trace->run.start, is_pause ? shown : NULL);
            if (is_pause)
                json_object_set_new(json, "bins", pause_histogram(&series.intervals));
            json_array_append_new(all, json);
        }
    }
    intervals_merge(shown);
    return all;
}

/* Both are in time order. */
static struct intervals phases_within(const struct intervals *phases,
                                      const struct intervals *pauses)
{
    struct intervals within = { 0 };
    size_t pause = 0;
    for (size_t index = 0; index < phases->count; index++) {
        struct interval phase = phases->items[index];
        while (pause < pauses->count && pauses->items[pause].end < phase.start)
            pause++;
        if (pause < pauses->count && pauses->items[pause].start <= phase.start)
            ARRAY_APPEND(&within, phase);
    }
    return within;
}

/* Thinning a phase by its own lengths could take it from a pause that is shown. */
static json_t *phases_of_shown(const struct trace *trace, const struct intervals *shown)
{
    const struct series_list *phases = &trace->series[CATEGORY_PHASE];
    bool is_any_thinned = false;
    for (size_t index = 0; index < phases->count; index++)
        is_any_thinned |= phases->items[index].intervals.count > MOST_EVENTS;
    json_t *all = json_array();
    for (size_t index = 0; is_any_thinned && index < phases->count; index++) {
        struct series series = phases->items[index];
        series.intervals = phases_within(&series.intervals, shown);
        json_array_append_new(all, series_json(CATEGORY_PHASE, series, 1, trace->run.start, NULL));
        free(series.intervals.items);
    }
    return all;
}

/* [time, bytes reclaimed] for each group of neighbouring collections. */
static json_t *sweep_points(const struct trace *trace)
{
    json_t *points = json_array();
    size_t step = points_per_group(trace->sweeps.count);
    for (size_t first = 0; first < trace->sweeps.count; first += step) {
        double bytes = 0;
        for (size_t index = first; index < size_min(first + step, trace->sweeps.count); index++)
            bytes += trace->sweeps.items[index].bytes;
        json_array_append_new(
            points,
            json_pack("[II]", (json_int_t)(trace->sweeps.items[first].time - trace->run.start),
                      (json_int_t)fmin(bytes, 0x1p62)));
    }
    return points;
}

/* [time, heap bytes, live bytes] of the largest heap in each group of neighbours. */
static json_t *heap_points(const struct trace *trace)
{
    json_t *points = json_array();
    size_t step = points_per_group(trace->heap.count);
    for (size_t first = 0; first < trace->heap.count; first += step) {
        struct heap_sample peak = trace->heap.items[first];
        for (size_t index = first; index < size_min(first + step, trace->heap.count); index++) {
            if (trace->heap.items[index].heap_bytes > peak.heap_bytes)
                peak = trace->heap.items[index];
        }
        json_array_append_new(points, json_pack("[fff]", milliseconds(peak.time - trace->run.start),
                                                peak.heap_bytes, peak.live_bytes));
    }
    return points;
}

/* [window, share left by pauses, share left by pauses and assists]. */
static json_t *utilisation_points(const struct pause_report *report)
{
    struct interval run = report->trace.run;
    json_t *points = json_array();
    for (int step = 0;; step++) {
        int64_t window = llround(SHORTEST_WINDOW_NS * exp10(step / 10.0));
        if (window > interval_length(run))
            return points;
        json_array_append_new(points,
                              json_pack("[fff]", milliseconds(window),
                                        intervals_least_free_share(&report->stopped, run, window),
                                        intervals_least_free_share(&report->held_up, run, window)));
    }
}

static json_t *stall_json(const struct pause_report *report)
{
    struct interval stall = report->longest_stall;
    int64_t origin = report->trace.run.start;
    return interval_length(stall)
               ? json_pack("{sI sI}", "start", (json_int_t)(stall.start - origin), "end",
                           (json_int_t)(stall.end - origin))
               : json_null();
}

json_t *pause_report_charts(const struct pause_report *report)
{
    const struct trace *trace = &report->trace;
    struct intervals shown = { 0 };
    json_t *series = all_series(trace, &shown);
    json_t *charts = json_pack(
        "{sI so so so so so so}", "elapsed", (json_int_t)interval_length(trace->run), "stall",
        stall_json(report), "series", series, "phases", phases_of_shown(trace, &shown), "sweeps",
        sweep_points(trace), "heap", heap_points(trace), "utilisation", utilisation_points(report));
    free(shown.items);
    return charts;
}
