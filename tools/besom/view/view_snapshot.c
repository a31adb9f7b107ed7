#include "view/view_snapshot.h"

#include "leaks/leak_page.h"
#include "page/page_stacks.h"
#include "support/progress.h"
#include "support/support.h"
#include "support/text.h"
#include "view/view_paths.h"
#include "view/view_terms.h"

#include <stdlib.h>

enum {
    MOST_HOPS = 12, /* a longer path keeps its end */
    MOST_LINKS = 8, /* for a group, each way */
};

struct view {
    struct snapshot *snapshot;
    struct groups groups;
    struct path_end *ends;
    struct example *examples;
    struct terms terms;
};

static json_t *root_name_json(const struct snapshot *snapshot, uint32_t root)
{
    char *name = snapshot_root_name(snapshot, &snapshot->roots[root]);
    json_t *json = text_json(name);
    free(name);
    return json;
}

static json_t *path_json(const struct view *view, struct example example)
{
    json_t *hops = json_array();
    uint32_t block = example.block;
    uint32_t left = view->ends[block].length;
    for (; left && json_array_size(hops) < MOST_HOPS; block = view->ends[block].before) {
        uint32_t before = view->ends[block].before;
        uint32_t run = left - (before == NO_NODE ? 0 : view->ends[before].length);
        json_array_insert_new(hops, 0,
                              json_pack("[iI]", view->groups.of_block[block], (json_int_t)run));
        left -= run;
    }
    uint32_t origin = view->ends[example.block].origin;
    bool has_root = view->snapshot->kinds[example.block] == NODE_REACHABLE;
    return json_pack("{si so sf sI so}", "origin",
                     (has_root ? view->groups.of_root : view->groups.of_block)[origin], "root",
                     has_root ? root_name_json(view->snapshot, origin) : json_null(), "share",
                     example.share, "skipped", (json_int_t)left, "hops", hops);
}

static json_t *example_json(const struct view *view, struct example example)
{
    const struct snapshot *snapshot = view->snapshot;
    struct size_range sizes = group_size_range(snapshot->sizes[example.block]);
    return json_pack("{so s[ff] so}", "address",
                     json_sprintf("%#lx", snapshot->addresses[example.block]), "sizes",
                     (double)sizes.least, (double)sizes.most, "path", path_json(view, example));
}

static bool has_function(const struct call_stack *stack, const struct frame *frame)
{
    for (size_t depth = 0; depth < stack->count; depth++) {
        const struct frame *other = stack->frames[depth];
        if (other == frame ||
            (frame->function && other->function && strcmp(frame->function, other->function) == 0))
            return true;
    }
    return false;
}

/* The depths in `stack` of the functions that all of the group's stacks have. Only those may name
 * it. */
static json_t *shared_depths(struct snapshot *snapshot, const struct group *group,
                             const struct call_stack *stack)
{
    json_t *depths = json_array();
    for (size_t depth = 0; depth < stack->count && !group->folded_count; depth++) {
        size_t sharers = 0;
        while (sharers < group->members.count &&
               has_function(snapshot_stack(snapshot, group->members.items[sharers]),
                            stack->frames[depth]))
            sharers++;
        if (sharers == group->members.count)
            json_array_append_new(depths, json_integer((json_int_t)depth));
    }
    return depths;
}

static json_t *blocks_json(const struct view *view, const struct group *group,
                           struct example example)
{
    struct snapshot *snapshot = view->snapshot;
    bool is_present = example.block != NO_NODE;
    const struct call_stack *stack = snapshot_stack(
        snapshot, is_present ? snapshot->stack_numbers[example.block] : group->members.items[0]);
    json_t *json = is_present ? example_json(view, example) : json_object();
    json_object_update_new(json,
                           json_pack("{ss ss so so sI sI}", "kind", node_kind_name(group->kind),
                                     "allocator", stack->allocator ? stack->allocator : "", "stack",
                                     call_stack_json(snapshot->names, stack), "shared",
                                     shared_depths(snapshot, group, stack), "stacks",
                                     (json_int_t)group->members.count, "reclaimed",
                                     (json_int_t)group->reclaimed_blocks));
    return json;
}

static json_t *group_json(struct view *view, size_t number)
{
    const struct group *group = &view->groups.items[number];
    json_t *json = group->kind == GROUP_OF_ROOTS
                       ? json_pack("{ss so}", "kind", "root", "root",
                                   root_name_json(view->snapshot, group->members.items[0]))
                       : blocks_json(view, group, view->examples[number]);
    json_object_update_new(
        json, json_pack("{sI sI sI so}", "blocks", (json_int_t)group->amount.blocks, "bytes",
                        (json_int_t)group->amount.bytes, "folded", (json_int_t)group->folded_count,
                        "terms", terms_of_group(&view->terms, view->snapshot, group)));
    return json;
}

/* A square table of the references from each group to each. */
static uint32_t *count_links(const struct view *view)
{
    const struct snapshot *snapshot = view->snapshot;
    const struct graph *graph = &snapshot->graph;
    const struct groups *groups = &view->groups;
    uint32_t *counts = array_new(groups->count * groups->count, sizeof *counts);
    for (uint32_t block = 0; block < snapshot->block_count; block++) {
        uint32_t *row = &counts[groups->of_block[block] * groups->count];
        for (uint32_t edge = graph->first_edge[block]; edge < graph->first_edge[block + 1]; edge++)
            row[groups->of_block[graph->targets[edge]]]++;
    }
    for (uint32_t root = 0; root < snapshot->root_count; root++)
        counts[groups->of_root[root] * groups->count +
               groups->of_block[snapshot->roots[root].block]]++;
    return counts;
}

/* Moves the largest count in one row or column of the table to `links`. */
static void take_heaviest(uint32_t *counts, size_t side, size_t first, size_t stride, json_t *links)
{
    size_t best = first;
    for (size_t at = first; at < first + side * stride; at += stride)
        best = counts[at] > counts[best] ? at : best;
    if (counts[best])
        json_array_append_new(links,
                              json_pack("[III]", (json_int_t)(best / side),
                                        (json_int_t)(best % side), (json_int_t)counts[best]));
    counts[best] = 0;
}

static json_t *links_json(const struct view *view)
{
    json_t *links = json_array();
    size_t side = view->groups.count;
    uint32_t *counts = count_links(view);
    for (size_t round = 0; round < MOST_LINKS; round++) {
        for (size_t group = 0; group < side; group++) {
            take_heaviest(counts, side, group * side, 1, links);
            take_heaviest(counts, side, group, side, links);
        }
    }
    free(counts);
    return links;
}

/* [group of roots, group of blocks] wherever a shortest path leads from the one to the other. */
static json_t *holds_json(const struct view *view)
{
    const struct groups *groups = &view->groups;
    json_t *holds = json_array();
    bool *is_listed = array_new(groups->count * groups->count, sizeof *is_listed);
    for (uint32_t block = 0; block < view->snapshot->block_count; block++) {
        if (view->snapshot->kinds[block] != NODE_REACHABLE)
            continue;
        uint16_t roots = groups->of_root[view->ends[block].origin];
        bool *listed = &is_listed[roots * groups->count + groups->of_block[block]];
        if (!*listed)
            json_array_append_new(holds, json_pack("[ii]", roots, groups->of_block[block]));
        *listed = true;
    }
    free(is_listed);
    return holds;
}

/* Gives each group of leaks the count of its blocks that the report does not have. */
static void add_suppressed(json_t *groups, const struct view *view,
                           const struct leak_report *report)
{
    size_t stack_count = report->names->count;
    uint64_t(*reported)[NODE_KIND_COUNT] = array_new(stack_count, sizeof *reported);
    for (size_t index = 0; index < report->sites.count; index++) {
        const struct leak_site *site = report->sites.items[index];
        reported[site->stack->number][site->kind] = site->amount.blocks;
    }
    for (size_t number = 0; number < view->groups.count; number++) {
        const struct group *group = &view->groups.items[number];
        if (group->kind == NODE_REACHABLE || group->kind == GROUP_OF_ROOTS)
            continue;
        uint64_t left = group->amount.blocks;
        for (size_t index = 0; index < group->members.count; index++) {
            size_t stack = snapshot_stack(view->snapshot, group->members.items[index])->number;
            left = size_excess(left, stack < stack_count ? reported[stack][group->kind] : 0);
        }
        json_object_set_new(json_array_get(groups, number), "suppressed",
                            json_integer((json_int_t)left));
    }
    free((void *)reported);
}

json_t *view_snapshot_data(struct snapshot *snapshot, const struct leak_report *report)
{
    progress_step("grouping the blocks by site");
    struct view view = { snapshot, groups_of_blocks(snapshot),
                         .terms = { json_array(), json_object() } };
    progress_step("finding a path to each group");
    view.ends = paths_find(snapshot, &view.groups);
    struct amount *held = paths_sum_by_root(snapshot, view.ends);
    groups_add_roots(&view.groups, snapshot, held);
    view.examples = paths_choose_examples(snapshot, &view.groups, view.ends);

    json_t *groups = json_array();
    for (size_t number = 0; number < view.groups.count; number++)
        json_array_append_new(groups, group_json(&view, number));
    if (report->suppressed.blocks)
        add_suppressed(groups, &view, report);
    const struct snapshot_process *process = &snapshot->process;
    json_t *data = leak_page_findings(report);
    json_object_update_new(data, json_pack("{sb so so so so}", "recorded",
                                           process->flags & SNAPSHOT_RECORDED, "links",
                                           links_json(&view), "holds", holds_json(&view), "terms",
                                           view.terms.texts, "groups", groups));
    page_share_frames(data, "groups");

    json_decref(view.terms.places);
    free(held);
    free(view.examples);
    free(view.ends);
    groups_free(&view.groups);
    return data;
}
