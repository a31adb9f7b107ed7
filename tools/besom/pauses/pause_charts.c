/* The numbers behind the page's charts, in milliseconds since the start of the run. A long series
 * is thinned in a way that keeps its peaks, so that the page stays small and hides no outlier. */
#include "pauses/pause_report.h"

#include "support/units.h"

#include <math.h>

enum { MOST_POINTS = 10000, BINS_PER_DECADE = 5, BINS = 13 * BINS_PER_DECADE };

#define SHORTEST_BIN_MS 1e-3
#define SHORTEST_WINDOW_NS 1e5

static double milliseconds(int64_t nanoseconds)
{
    return (double)nanoseconds / NANOSECONDS_PER_MS;
}

static size_t points_per_group(size_t count)
{
    return (count + MOST_POINTS - 1) / MOST_POINTS;
}

/* [start, length] of the longest in each group of neighbours. */
static json_t *pause_points(struct intervals pauses, int64_t origin)
{
    intervals_sort(&pauses);
    json_t *points = json_array();
    size_t step = points_per_group(pauses.count);
    for (size_t first = 0; first < pauses.count; first += step) {
        struct interval longest = pauses.items[first];
        for (size_t index = first; index < size_min(first + step, pauses.count); index++) {
            if (interval_length(pauses.items[index]) > interval_length(longest))
                longest = pauses.items[index];
        }
        json_array_append_new(points, json_pack("[ff]", milliseconds(longest.start - origin),
                                                milliseconds(interval_length(longest))));
    }
    return points;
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

static json_t *pause_kinds(const struct trace *trace)
{
    json_t *kinds = json_array();
    for (size_t index = 0; index < trace->series[CATEGORY_PAUSE].count; index++) {
        const struct series *series = &trace->series[CATEGORY_PAUSE].items[index];
        json_array_append_new(kinds, json_pack("{ss so so sb}", "name", series->name, "points",
                                               pause_points(series->intervals, trace->run.start),
                                               "bins", pause_histogram(&series->intervals),
                                               "thinned", series->intervals.count > MOST_POINTS));
    }
    return kinds;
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

json_t *pause_report_charts(const struct pause_report *report)
{
    const struct trace *trace = &report->trace;
    return json_pack("{sf so so so}", "elapsed", milliseconds(interval_length(trace->run)), "kinds",
                     pause_kinds(trace), "heap", heap_points(trace), "utilisation",
                     utilisation_points(report));
}
