#include "profile/profile_groups.h"

#include "support/support.h"

#include <stdlib.h>

/* Fewer would often show only a wrapper of malloc. */
enum { USUAL_FRAMES_LEAST = 3, USUAL_FRAMES_MOST = 8 };

/* To so many frames past those of the standard libraries, or to main. */
static void shorten(struct site_group *group, size_t frames)
{
    const struct call_stack *stack = group->stack;
    const struct frame *caller = call_stack_caller(stack);
    size_t depth = 0;
    while (depth < stack->count && stack->frames[depth] != caller)
        depth++;
    bool has_main = false;
    for (; frames && depth < stack->count && !has_main; frames--)
        has_main = frame_is_main(stack->frames[depth++]);
    group->depth = depth;
    group->is_cut |= !has_main && depth < stack->count;
}

static int compare_shown(const void *left, const void *right)
{
    const struct site_group *first = left;
    const struct site_group *second = right;
    int order = COMPARE(first->depth, second->depth);
    for (size_t index = 0; !order && index < first->depth; index++)
        order = compare_frames(first->stack->frames[index], second->stack->frames[index]);
    if (!order && first->depth)
        order = strcmp(first->stack->allocator, second->stack->allocator);
    return order ? order : strcmp(first->kind, second->kind);
}

static int compare_by_figure(const void *left, const void *right, void *figure)
{
    const struct site_group *first = left;
    const struct site_group *second = right;
    enum figure key = *(enum figure *)figure;
    int order = COMPARE(second->figures.of[key], first->figures.of[key]);
    return order ? order : compare_shown(first, second);
}

/* There is at least one. */
static void merge(struct site_groups *groups, size_t frames, enum figure figure)
{
    for (size_t index = 0; index < groups->count; index++)
        shorten(&groups->items[index], frames);
    ARRAY_SORT(groups, compare_shown);
    struct site_group *last = groups->items;
    for (const struct site_group *next = last + 1; next < groups->items + groups->count; next++) {
        if (compare_shown(last, next) != 0) {
            *++last = *next;
            continue;
        }
        last->is_cut |= next->is_cut;
        last->paths += next->paths;
        figures_add(&last->figures, &next->figures);
    }
    groups->count = (size_t)(last - groups->items) + 1;
    qsort_r(groups->items, groups->count, sizeof *groups->items, compare_by_figure, &figure);
}

static bool shows_half(const struct profile_view *view, const struct site_groups *groups,
                       enum figure figure)
{
    uint64_t shown = 0;
    for (size_t index = 0; index < size_min(groups->count, view->top); index++)
        shown += groups->items[index].figures.of[figure];
    return shown >= view->report->figures.of[figure] / 2;
}

struct site_groups site_groups_find(const struct profile_view *view, enum figure figure)
{
    struct site_groups groups = { 0 };
    for (size_t index = 0; index < view->report->sites.count; index++) {
        const struct profile_site *site = view->report->sites.items[index];
        if (site->figures.of[figure])
            ARRAY_APPEND(&groups, (struct site_group){ .stack = site->stack,
                                                       .kind = site->kind,
                                                       .paths = 1,
                                                       .figures = site->figures });
    }
    if (!groups.count)
        return groups;
    size_t frames = view->frames ? view->frames : USUAL_FRAMES_MOST;
    merge(&groups, frames, figure);
    while (!view->frames && frames > USUAL_FRAMES_LEAST && !shows_half(view, &groups, figure))
        merge(&groups, --frames, figure);
    return groups;
}
