#include "view/view_snapshot.h"

#include "page/page_stacks.h"
#include "support/progress.h"
#include "support/support.h"
#include "support/text.h"
#include "view/view_paths.h"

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

static json_t *blocks_json(const struct view *view, struct example example)
{
    struct snapshot *snapshot = view->snapshot;
    const struct call_stack *stack =
        snapshot_stack(snapshot, snapshot->stack_numbers[example.block]);
    struct size_range sizes = group_size_range(snapshot->sizes[example.block]);
    return json_pack("{so ss so s[ff] so}", "address",
                     json_sprintf("%#lx", snapshot->addresses[example.block]), "allocator",
                     stack->allocator ? stack->allocator : "", "stack",
                     call_stack_json(snapshot->names, stack), "sizes", (double)sizes.least,
                     (double)sizes.most, "path", path_json(view, example));
}

static json_t *group_json(const struct view *view, size_t number)
{
    const struct group *group = &view->groups.items[number];
    bool is_of_roots = group->kind == GROUP_OF_ROOTS;
    json_t *json = is_of_roots
                       ? json_pack("{so}", "root", root_name_json(view->snapshot, group->root))
                       : blocks_json(view, view->examples[number]);
    json_object_update_new(json, json_pack("{ss sI sI sI sI}", "kind",
                                           is_of_roots ? "root" : node_kind_name(group->kind),
                                           "blocks", (json_int_t)group->amount.blocks, "bytes",
                                           (json_int_t)group->amount.bytes, "stacks",
                                           (json_int_t)group->stack_count, "folded",
                                           (json_int_t)group->folded_count));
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

static json_t *amount_json(struct amount amount)
{
    return json_pack("{sI sI}", "blocks", (json_int_t)amount.blocks, "bytes",
                     (json_int_t)amount.bytes);
}

/* These are exact under sampling too, which sums of the groups are not. */
static json_t *totals_json(const struct snapshot *snapshot)
{
    struct amount kinds[NODE_KIND_COUNT] = { 0 };
    struct amount reclaimed = { 0 };
    for (uint32_t block = 0; block < snapshot->block_count; block++)
        amount_add(&kinds[snapshot->kinds[block]], (struct amount){ 1, snapshot->sizes[block] });
    for (size_t index = 0; index < snapshot->reclaimed.count; index++) {
        const struct snapshot_reclaimed *leak = &snapshot->reclaimed.items[index];
        amount_add(&reclaimed, (struct amount){ leak->blocks, leak->bytes });
    }
    kinds[NODE_REACHABLE] = census_program_reachable(kinds[NODE_REACHABLE], snapshot);
    json_t *totals = json_pack("{so}", "reclaimed", amount_json(reclaimed));
    for (enum node_kind kind = 0; kind < NODE_KIND_COUNT; kind++)
        json_object_set_new(totals, node_kind_name(kind), amount_json(kinds[kind]));
    return totals;
}

json_t *view_snapshot_data(struct snapshot *snapshot)
{
    progress_step("grouping the blocks by site");
    struct view view = { snapshot, groups_of_blocks(snapshot), NULL, NULL };
    progress_step("finding a path to each group");
    view.ends = paths_find(snapshot, &view.groups);
    struct amount *held = paths_sum_by_root(snapshot, view.ends);
    groups_add_roots(&view.groups, snapshot, held);
    view.examples = paths_choose_examples(snapshot, &view.groups, view.ends);

    json_t *groups = json_array();
    for (size_t number = 0; number < view.groups.count; number++)
        json_array_append_new(groups, group_json(&view, number));
    const struct snapshot_process *process = &snapshot->process;
    json_t *data = json_pack("{so sI sI sb so so so}", "program", text_json(snapshot->program),
                             "pid", (json_int_t)process->id, "sample", (json_int_t)process->sample,
                             "recorded", process->flags & SNAPSHOT_RECORDED, "totals",
                             totals_json(snapshot), "links", links_json(&view), "groups", groups);
    page_share_frames(data, "groups");

    free(held);
    free(view.examples);
    free(view.ends);
    groups_free(&view.groups);
    return data;
}
