/* A profile as one page. tools/viewer/profile_data.js describes its data. */
#include "profile/profile_output.h"

#include "leaks/leak_page.h"
#include "page/page.h"
#include "page/page_stacks.h"
#include "support/support.h"
#include "support/units.h"

#include <stdlib.h>

VIEWER_FILE(profile_script,
            FINDINGS_SCRIPTS ", flame.js, profile_data.js, profile_stacks.js, profile.js");

/* As many as a chart has colours. */
enum { TIMELINES_MOST = 6 };

static size_t outer_frames_in_common(const struct call_stack *first,
                                     const struct call_stack *second)
{
    size_t count = 0;
    while (count < size_min(first->count, second->count) &&
           first->frames[first->count - 1 - count] == second->frames[second->count - 1 - count])
        count++;
    return count;
}

static uintptr_t outer_frame(const struct call_stack *stack, size_t depth)
{
    return depth < stack->count ? (uintptr_t)stack->frames[stack->count - 1 - depth] : 0;
}

static int compare_from_outside(const void *left, const void *right)
{
    const struct call_stack *first = (*(struct profile_site *const *)left)->stack;
    const struct call_stack *second = (*(struct profile_site *const *)right)->stack;
    size_t depth = outer_frames_in_common(first, second);
    return COMPARE(outer_frame(first, depth), outer_frame(second, depth));
}

static json_t *site_json(struct call_stacks *names, const struct profile_site *site, size_t shared)
{
    json_t *figures = json_array();
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        json_array_append_new(figures, json_integer((json_int_t)site->figures.of[figure]));
    json_t *stack = call_stack_json(names, site->stack);
    for (size_t count = 0; count < shared; count++)
        json_array_remove(stack, json_array_size(stack) - 1);
    return json_pack("{so ss* ss* sI so}", "figures", figures, "allocator", site->stack->allocator,
                     "kind", *site->kind ? site->kind : NULL, "shared", (json_int_t)shared, "stack",
                     stack);
}

/* In this order a stack has most of its outer frames in common with the one before. */
static json_t *sites_json(const struct profile_report *report)
{
    size_t count = report->sites.count;
    const struct profile_site **sites = array_new(count, sizeof(struct profile_site *));
    for (size_t index = 0; index < count; index++)
        sites[index] = report->sites.items[index];
    qsort(sites, count, sizeof(struct profile_site *), compare_from_outside);
    json_t *list = json_array();
    for (size_t index = 0; index < count; index++) {
        size_t shared =
            index ? outer_frames_in_common(sites[index - 1]->stack, sites[index]->stack) : 0;
        json_array_append_new(list, site_json(report->names, sites[index], shared));
    }
    free(sites);
    return list;
}

static bool is_among_largest(const struct profile_report *report, size_t place)
{
    uint64_t own = report->processes.items[place].figures.of[PEAK_BYTES];
    size_t ahead = 0;
    for (size_t index = 0; index < report->processes.count && ahead < TIMELINES_MOST; index++) {
        uint64_t other = report->processes.items[index].figures.of[PEAK_BYTES];
        ahead += other > own || (other == own && index < place);
    }
    return own && ahead < TIMELINES_MOST;
}

static void add_timelines(const struct profile_report *report, json_t *processes)
{
    uint64_t first_start = UINT64_MAX;
    for (size_t index = 0; index < report->processes.count; index++)
        first_start = size_min(first_start, report->processes.items[index].started);
    for (size_t index = 0; index < report->processes.count; index++) {
        const struct profile_process *process = &report->processes.items[index];
        if (process->timeline.count && is_among_largest(report, index))
            json_object_update_new(
                json_array_get(processes, index),
                json_pack("{sf so}", "start_ms",
                          (double)(process->started - first_start) / NANOSECONDS_PER_MS, "timeline",
                          profile_timeline_json(process)));
    }
}

void profile_write_page(const struct profile_view *view, FILE *out)
{
    json_t *keys = json_array();
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        json_array_append_new(keys, json_string(figure_keys[figure]));
    json_t *data = profile_summary_json(view->report);
    json_object_del(data, "timeline");
    add_timelines(view->report, json_object_get(data, "processes"));
    json_object_update_new(data,
                           json_pack("{so ss so}", "figures", keys, "by", figure_keys[view->figure],
                                     "sites", sites_json(view->report)));
    page_share_frames(data, "sites");
    page_print(out, profile_script, data);
    json_decref(data);
}
