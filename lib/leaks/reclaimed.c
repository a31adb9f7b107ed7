#include "leaks/reclaimed.h"

#include "base/message.h"
#include "leaks/census.h"
#include "leaks/leak_kinds.h"
#include "leaks/sampling.h"
#include "leaks/sites.h"
#include "mark/marker.h"
#include "os/address_map.h"

struct total {
    struct snapshot_reclaimed counted;
    double estimated_blocks, estimated_bytes;
};

PER_PROCESS static VECTOR(struct total) totals;
PER_PROCESS static struct address_map
    places; /* from a site and a kind to its index among the totals */

static struct total *total_of(uint32_t site, enum snapshot_leak_kind kind)
{
    uintptr_t key = (uintptr_t)site * SNAPSHOT_LEAK_KINDS + kind + 1;
    const uintptr_t *place = address_map_find(&places, key);
    if (place)
        return &totals.items[*place];
    if (!VECTOR_PUSH(totals, (struct total){ .counted = { .stack = site, .leak_kind = kind } }))
        return NULL;
    if (address_map_put(&places, key, totals.count - 1))
        return &totals.items[totals.count - 1];
    totals.count--;
    return NULL;
}

static void count_block(const struct block *block, enum snapshot_leak_kind kind)
{
    struct label label = label_read(block);
    if (!label.slack)
        return;
    label_forget(label_of(block));
    if (label.site == SITE_OWN)
        return;
    struct total *total = total_of(label.site, kind);
    if (!total) {
        MESSAGE_ONCE("there is no memory to count all the reclaimed leaks");
        return;
    }
    size_t size = labelled_size(block, label);
    double weight = label.site ? sampling_weight(size) : 0;
    total->counted.blocks++;
    total->counted.bytes += size;
    total->estimated_blocks += weight;
    total->estimated_bytes += weight * (double)size;
}

static void add_edge(uint32_t source, uint32_t target, bool is_interior, void *graph)
{
    (void)is_interior;
    leak_graph_add_edge(graph, source, target);
}

static void count_by_kind(const struct counted_block *counted, void *graph)
{
    count_block(&counted->block, leak_graph_kind(graph, counted->number));
}

static void count_as_direct(const struct block *block, void *unused)
{
    (void)unused;
    count_block(block, SNAPSHOT_DIRECT);
}

void reclaimed_count(void)
{
    struct leak_graph graph = { 0 };
    if (!census_take(marking.unmarked_states, true) || !leak_graph_create(&graph, census_count())) {
        blocks_visit(marking.unmarked_states, count_as_direct, NULL);
    } else if (census_count()) {
        census_visit_edges(add_edge, &graph);
        leak_graph_find_cycles(&graph);
        census_visit(count_by_kind, &graph);
    }
    leak_graph_destroy(&graph);
    census_end();
}

void reclaimed_visit(void (*visit)(const struct snapshot_reclaimed *total, void *context),
                     void *context)
{
    for (struct total *total = totals.items; total < totals.items + totals.count; total++) {
        total->counted.estimated_blocks = (uint64_t)(total->estimated_blocks + 0.5);
        total->counted.estimated_bytes = (uint64_t)(total->estimated_bytes + 0.5);
        visit(&total->counted, context);
    }
}
