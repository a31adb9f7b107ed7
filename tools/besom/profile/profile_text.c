/* A profile for people to read. The summary comes last, where a terminal leaves it in view. */
#include "profile/profile_output.h"

#include "profile/profile_groups.h"
#include "snapshot/census.h"
#include "support/support.h"
#include "support/text.h"
#include "support/units.h"

#include <stdlib.h>

enum { MOST_PROCESSES_SHOWN = 10, CHART_ROWS = 8, CHART_COLUMNS = 64 };

static void print_figure(const struct figures *figures, enum figure figure, FILE *out)
{
    const uint64_t *of = figures->of;
    if (figure == ALLOCATIONS)
        fprintf(out, "%lu allocation%s of %s in all", of[figure], plural(of[figure], "s"),
                bytes_label((double)of[ALLOCATED_BYTES]).text);
    else if (figure == TEMPORARIES)
        fprintf(out, "%lu of %lu allocation%s", of[figure], size_max(of[ALLOCATIONS], of[figure]),
                plural(of[ALLOCATIONS], "s"));
    else
        fputs(amount_label((struct amount){ of[figure == PEAK_BYTES   ? PEAK_BLOCKS
                                               : figure == LIVE_BYTES ? LIVE_BLOCKS
                                                                      : ALLOCATIONS],
                                            of[figure] })
                  .text,
              out);
}

static struct label share_label(const struct profile_report *report, uint64_t part,
                                enum figure figure)
{
    return percent_label((double)part / (double)size_max(report->figures.of[figure], 1));
}

static void print_stack(const struct site_group *group, FILE *out)
{
    size_t size = sizeof *group->stack + group->depth * sizeof(struct frame *);
    struct call_stack *shown = memcpy(array_new(1, size), group->stack, size);
    shown->count = group->depth;
    call_stack_print(shown, out);
    free(shown);
    if (group->is_cut && group->paths > 1)
        fprintf(out, "    ... by %zu paths\n", group->paths);
    else if (group->is_cut)
        fputs("    ...\n", out);
}

static void print_group(const struct profile_report *report, const struct site_group *group,
                        enum figure figure, FILE *out)
{
    bool is_estimate = report->processes.items[report->largest].sample && group->stack->count;
    fprintf(out, "%s: %s", share_label(report, group->figures.of[figure], figure).text,
            is_estimate ? "about " : "");
    print_figure(&group->figures, figure, out);
    if (group->stack->allocator)
        fprintf(out, " from %s", group->stack->allocator);
    if (*group->kind && strcmp(group->kind, node_kind_name(NODE_REACHABLE)) != 0)
        fprintf(out, ", leaked (%s)", group->kind);
    fputc('\n', out);
    print_stack(group, out);
    fputc('\n', out);
}

static void print_list(const struct profile_view *view, enum figure figure, const char *heading,
                       FILE *out)
{
    uint64_t rest = view->report->figures.of[figure];
    if (!rest)
        return;
    fprintf(out, "== %s ==\n\n", heading);
    struct site_groups groups = site_groups_find(view, figure);
    for (size_t index = 0; index < size_min(groups.count, view->top); index++) {
        print_group(view->report, &groups.items[index], figure, out);
        rest -= groups.items[index].figures.of[figure];
    }
    size_t hidden = size_excess(groups.count, view->top);
    if (hidden)
        fprintf(out, "%s: %zu more site%s, which --top, --json and --html list.\n\n",
                share_label(view->report, rest, figure).text, hidden, plural(hidden, "s"));
    free(groups.items);
}

static void print_lists(const struct profile_view *view, FILE *out)
{
    if (view->report->is_of_snapshots) {
        print_list(view, LIVE_BYTES, "Most bytes in use", out);
        print_list(view, ALLOCATIONS, "Most blocks in use", out);
        return;
    }
    print_list(view, PEAK_BYTES, "Most held at the peak", out);
    print_list(view, ALLOCATIONS, "Most allocations", out);
    print_list(view, ALLOCATED_BYTES, "Most bytes allocated", out);
    print_list(view, TEMPORARIES, "Most temporaries", out);
    if (view->figure == LIVE_BYTES)
        print_list(view, LIVE_BYTES, "Most held at the end", out);
}

/* The most bytes in each column of the chart. A column without a point continues the last. */
static void fill_columns(const struct profile_process *process, uint64_t *columns)
{
    const struct profile_point *point = process->timeline.items;
    const struct profile_point *end = point + process->timeline.count;
    for (size_t column = 0; column < CHART_COLUMNS; column++) {
        double until = (double)(process->duration + 1) * (double)(column + 1) / CHART_COLUMNS;
        columns[column] =
            column && (point == end || (double)point->time > until) ? point[-1].bytes : 0;
        for (; point < end && (double)point->time <= until; point++)
            columns[column] = size_max(columns[column], point->bytes);
    }
}

static void print_chart(const struct profile_process *process, FILE *out)
{
    double peak = (double)process->figures.of[PEAK_BYTES];
    uint64_t columns[CHART_COLUMNS];
    fill_columns(process, columns);
    fputs("== The heap over time ==\n\n", out);
    for (int row = CHART_ROWS; row > 0; row--) {
        char line[CHART_COLUMNS];
        int length = 0;
        for (int column = 0; column < CHART_COLUMNS; column++) {
            double filled = (double)columns[column] / peak * CHART_ROWS - (row - 1);
            line[column] = (char)(filled > 0.5 ? '#' : filled > 0 ? '.' : ' ');
            length = filled > 0 ? column + 1 : length;
        }
        fprintf(out, "%9s |%.*s\n",
                row % (CHART_ROWS / 2) ? "" : bytes_label(peak * row / CHART_ROWS).text, length,
                line);
    }
    fprintf(out, "%11s%*s\n\n", "0", CHART_COLUMNS,
            duration_label((int64_t)process->duration).text);
}

static void print_totals(const struct profile_report *report, FILE *out)
{
    const struct profile_process *largest = &report->processes.items[report->largest];
    const struct figures *figures = &report->figures;
    bool has_others = report->processes.count > 1;
    text_print(out, "besom profile: %s (process %u) %s ", largest->program, largest->id,
               !report->is_of_snapshots ? "peaked at"
               : has_others             ? "and the others held"
                                        : "held");
    print_figure(figures, PEAK_BYTES, out);
    fprintf(out, ", after %s.\n", duration_label((int64_t)largest->peak_time).text);
    if (report->is_of_snapshots)
        return;
    if (has_others)
        fprintf(out, "That is the largest of %zu programs. All together:\n",
                report->processes.count);
    fputs("  allocated   ", out);
    print_figure(figures, ALLOCATED_BYTES, out);
    fprintf(out, "\n  temporary   %lu of those blocks (%s), which the very next call freed\n",
            figures->of[TEMPORARIES],
            share_label(report, figures->of[TEMPORARIES], ALLOCATIONS).text);
    fputs("  at the end  ", out);
    print_figure(figures, LIVE_BYTES, out);
    fputc('\n', out);
}

static int compare_peaks(const void *left, const void *right)
{
    const struct profile_process *first = *(const struct profile_process *const *)left;
    const struct profile_process *second = *(const struct profile_process *const *)right;
    int order = COMPARE(second->figures.of[PEAK_BYTES], first->figures.of[PEAK_BYTES]);
    return order ? order : COMPARE(first, second);
}

static void print_processes(const struct profile_report *report, FILE *out)
{
    size_t count = report->processes.count;
    const struct profile_process **sorted = array_new(count, sizeof(struct profile_process *));
    for (size_t index = 0; index < count; index++)
        sorted[index] = &report->processes.items[index];
    qsort(sorted, count, sizeof(struct profile_process *), compare_peaks);
    fprintf(out, "  %10s %12s  program, which --only selects\n",
            report->is_of_snapshots ? "in use" : "peak",
            report->is_of_snapshots ? "blocks" : "allocations");
    for (size_t index = 0; index < size_min(count, MOST_PROCESSES_SHOWN); index++)
        text_print(out, "  %10s %12lu  %s (process %u)\n",
                   bytes_label((double)sorted[index]->figures.of[PEAK_BYTES]).text,
                   sorted[index]->figures.of[ALLOCATIONS], sorted[index]->program,
                   sorted[index]->id);
    if (count > MOST_PROCESSES_SHOWN)
        fprintf(out, "  %23s  and %zu more\n", "", count - MOST_PROCESSES_SHOWN);
    free(sorted);
}

void profile_write_text(const struct profile_view *view, FILE *out)
{
    const struct profile_report *report = view->report;
    const struct profile_process *largest = &report->processes.items[report->largest];
    print_lists(view, out);
    if (largest->timeline.count && largest->figures.of[PEAK_BYTES])
        print_chart(largest, out);
    print_totals(report, out);
    if (report->processes.count > 1)
        print_processes(report, out);
    for (size_t index = 0; index < json_array_size(report->notes); index++)
        text_print(out, "%s\n", json_string_value(json_array_get(report->notes, index)));
}
