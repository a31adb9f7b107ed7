#include "view/view_paths.h"

#include "support/support.h"

#include <stdlib.h>

/* Breadth first. A block that has not been found has a length of 0. */
struct search {
    const struct graph *graph;
    const uint16_t *group_of;
    struct path_end *ends;
    uint32_t *queue;
    uint32_t taken, added;
};

static void search_add(struct search *search, uint32_t block, struct path_end end)
{
    if (search->ends[block].length)
        return;
    search->ends[block] = end;
    search->queue[search->added++] = block;
}

static void search_drain(struct search *search)
{
    const struct graph *graph = search->graph;
    while (search->taken < search->added) {
        uint32_t block = search->queue[search->taken++];
        struct path_end end = search->ends[block];
        for (uint32_t edge = graph->first_edge[block]; edge < graph->first_edge[block + 1];
             edge++) {
            uint32_t target = graph->targets[edge];
            bool same = search->group_of[target] == search->group_of[block];
            search_add(search, target,
                       (struct path_end){ end.origin, end.length + 1, same ? end.before : block });
        }
    }
}

struct path_end *paths_find(const struct snapshot *snapshot, const struct groups *groups)
{
    struct search search = {
        .graph = &snapshot->graph,
        .group_of = groups->of_block,
        .ends = array_new(snapshot->block_count, sizeof *search.ends),
        .queue = array_new(snapshot->block_count, sizeof *search.queue),
    };
    for (uint32_t root = 0; root < snapshot->root_count; root++)
        search_add(&search, snapshot->roots[root].block, (struct path_end){ root, 1, NO_NODE });
    search_drain(&search);
    for (uint32_t block = 0; block < snapshot->block_count; block++) {
        if (snapshot->kinds[block] == NODE_DIRECT || snapshot->kinds[block] == NODE_CYCLE)
            search_add(&search, block, (struct path_end){ block, 1, NO_NODE });
    }
    search_drain(&search);
    free(search.queue);
    return search.ends;
}

struct amount *paths_sum_by_root(const struct snapshot *snapshot, const struct path_end *ends)
{
    struct amount *held = array_new(snapshot->root_count, sizeof *held);
    for (uint32_t block = 0; block < snapshot->block_count; block++) {
        if (snapshot->kinds[block] == NODE_REACHABLE)
            amount_add(&held[ends[block].origin], (struct amount){ 1, snapshot->sizes[block] });
    }
    return held;
}

static size_t origin_group(const struct snapshot *snapshot, const struct groups *groups,
                           const struct path_end *ends, uint32_t block)
{
    bool has_root = snapshot->kinds[block] == NODE_REACHABLE;
    return (has_root ? groups->of_root : groups->of_block)[ends[block].origin];
}

/* The example is the nearest block from the origin that leads to the most. The nearest of all could
 * be the one entry of a huge cache that a thread happens to be looking at. */
struct example *paths_choose_examples(const struct snapshot *snapshot, const struct groups *groups,
                                      const struct path_end *ends)
{
    struct candidate {
        uint32_t votes, nearest;
    } *candidates = array_new(groups->count * groups->count, sizeof *candidates);
    for (uint32_t block = 0; block < snapshot->block_count; block++) {
        struct candidate *candidate = &candidates[groups->of_block[block] * groups->count +
                                                  origin_group(snapshot, groups, ends, block)];
        if (!candidate->votes++ || ends[block].length < ends[candidate->nearest].length)
            candidate->nearest = block;
    }
    struct example *examples = array_new(groups->count, sizeof *examples);
    for (size_t group = 0; group < groups->count; group++) {
        const struct candidate *row = &candidates[group * groups->count];
        const struct candidate *best = row;
        double votes = 0;
        for (size_t origin = 0; origin < groups->count; origin++) {
            votes += row[origin].votes;
            best = row[origin].votes > best->votes ? &row[origin] : best;
        }
        examples[group] = best->votes ? (struct example){ best->nearest, best->votes / votes }
                                      : (struct example){ NO_NODE, 0 };
    }
    free(candidates);
    return examples;
}
