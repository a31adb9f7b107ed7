#include "profile/profile_report.h"

#include "base/profile_format.h"
#include "support/support.h"
#include "support/text.h"
#include "support/units.h"

#include <search.h>
#include <stdlib.h>

void figures_add(struct figures *sum, const struct figures *more)
{
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        sum->of[figure] += more->of[figure];
}

bool figures_are_zero(const struct figures *figures)
{
    return memcmp(figures, &(struct figures){ 0 }, sizeof *figures) == 0;
}

static void forget_peak(struct figures *figures)
{
    figures->of[PEAK_BYTES] = figures->of[PEAK_BLOCKS] = 0;
}

/* As the newest process's figures count in the report. */
static struct figures share_of(const struct profile_report *report, struct figures figures)
{
    if (!report->is_of_snapshots && report->largest != report->processes.count - 1)
        forget_peak(&figures);
    return figures;
}

void profile_report_add_process(struct profile_report *report, struct profile_process process)
{
    if (!report->is_of_snapshots &&
        process.figures.of[PEAK_BYTES] > report->figures.of[PEAK_BYTES]) {
        report->largest = report->processes.count;
        forget_peak(&report->figures);
        for (size_t index = 0; index < report->sites.count; index++)
            forget_peak(&report->sites.items[index]->figures);
    }
    ARRAY_APPEND(&report->processes, process);
    struct figures share = share_of(report, process.figures);
    figures_add(&report->figures, &share);
}

static int compare_identity(const void *left, const void *right)
{
    const struct profile_site *first = left;
    const struct profile_site *second = right;
    int order = COMPARE(first->stack->number, second->stack->number);
    return order ? order : strcmp(first->kind, second->kind);
}

static struct profile_site *find_or_add(struct profile_report *report,
                                        const struct profile_site *wanted)
{
    struct profile_site **known = tfind(wanted, &report->index, compare_identity);
    if (known)
        return *known;
    struct profile_site *site = array_new(1, sizeof *site);
    *site = (struct profile_site){ wanted->stack, wanted->kind, wanted->example, { { 0 } }, { 0 } };
    must_have(tsearch(site, &report->index, compare_identity));
    ARRAY_APPEND(&report->sites, site);
    return site;
}

void profile_report_add_site(struct profile_report *report, const struct profile_site *site)
{
    struct profile_site *sum = find_or_add(report, site);
    struct figures share = share_of(report, site->figures);
    figures_add(&sum->figures, &share);
    uint32_t id = report->processes.items[report->processes.count - 1].id;
    if (!sum->ids.count || sum->ids.items[sum->ids.count - 1] != id)
        ARRAY_APPEND(&sum->ids, id);
}

void profile_report_note(struct profile_report *report, char *sentence)
{
    if (!report->notes)
        report->notes = must_have(json_array());
    json_array_append_new(report->notes, text_json(sentence));
    free(sentence);
}

static void note_flags(struct profile_report *report, uint32_t flags)
{
    if (flags & PROFILE_FORKED)
        profile_report_note(report,
                            text_format("A forked process counts only what it allocated itself."));
    if (flags & PROFILE_SHORTENED)
        profile_report_note(
            report, text_format("After %d different stacks, the rest kept only %d frames each.",
                                PROFILE_WHOLE_STACKS_MOST, PROFILE_SHORT_STACK_FRAMES));
    if (flags & PROFILE_FULL)
        profile_report_note(report, text_format("A profile's file could not grow, so blocks from "
                                                "later stacks count as having none."));
    if (flags & PROFILE_FILTERED)
        profile_report_note(report, text_format("A seccomp filter forbade unwinding, so blocks "
                                                "from then on count as having no stack."));
    if (flags & PROFILE_LACKS_LIBUNWIND)
        profile_report_note(report, text_format("A process " LACKED_LIBUNWIND));
}

static void note_gaps(struct profile_report *report)
{
    struct profile_process any = { 0 };
    for (size_t index = 0; index < report->processes.count; index++) {
        const struct profile_process *process = &report->processes.items[index];
        any.flags |= process->flags;
        any.lost_children += process->lost_children;
        any.lacks_stacks |= process->lacks_stacks;
        any.sample = size_max(any.sample, process->sample);
    }
    if (any.sample)
        profile_report_note(
            report,
            text_format(
                "One stack was recorded for each %s, so sites are estimates; totals are not.",
                bytes_label((double)any.sample).text));
    if (any.lacks_stacks)
        profile_report_note(report, text_format("A process recorded no stacks, so its sizes are "
                                                "rounded up. Start it with the option sample."));
    if (any.lost_children)
        profile_report_note(
            report, text_format("%u forked process%s could not make a profile, and %s left out.",
                                any.lost_children, plural(any.lost_children, "es"),
                                any.lost_children == 1 ? "is" : "are"));
    note_flags(report, any.flags);
}

static int compare_by_figure(const void *left, const void *right, void *figure)
{
    const struct profile_site *first = *(struct profile_site *const *)left;
    const struct profile_site *second = *(struct profile_site *const *)right;
    const enum figure keys[] = { *(enum figure *)figure, ALLOCATED_BYTES, ALLOCATIONS };
    for (const enum figure *key = keys; key < keys + COUNT_OF(keys); key++) {
        if (first->figures.of[*key] != second->figures.of[*key])
            return COMPARE(second->figures.of[*key], first->figures.of[*key]);
    }
    return compare_identity(first, second);
}

void profile_report_finish(struct profile_report *report, enum figure order)
{
    note_gaps(report);
    struct profile_sites *sites = &report->sites;
    if (sites->count)
        qsort_r(sites->items, sites->count, sizeof(struct profile_site *), compare_by_figure,
                &order);
}

static void free_site(void *site)
{
    free(((struct profile_site *)site)->ids.items);
    free(site);
}

void profile_report_free(struct profile_report *report)
{
    for (size_t index = 0; index < report->processes.count; index++) {
        free(report->processes.items[index].program);
        free(report->processes.items[index].timeline.items);
    }
    free(report->processes.items);
    free(report->sites.items);
    tdestroy(report->index, free_site);
    json_decref(report->notes);
}
