/* Tarjan's search for strongly connected components. Both of its stacks are linked through the
 * nodes, because a lost list may be millions long. */
#include "leaks/leak_kinds.h"

#include "os/metadata.h"

#define NONE UINT32_MAX

struct leak_node {
    uint32_t next_edge, end_edge; /* those still to follow */
    uint32_t order;               /* of discovery, from 1; NONE once its component is known */
    uint32_t lowest;              /* the least order that it is known to reach */
    uint32_t parent, below;       /* on the path; among those that wait for a component */
    enum snapshot_leak_kind kind;
};

struct search {
    struct leak_node *nodes;
    uint32_t order, waiting;
};

static size_t nodes_size(const struct leak_graph *graph)
{
    return ((size_t)graph->count + 1) * sizeof *graph->nodes;
}

bool leak_graph_create(struct leak_graph *graph, uint32_t count)
{
    *graph = (struct leak_graph){ .count = count };
    graph->nodes = metadata_allocate(nodes_size(graph));
    return graph->nodes;
}

void leak_graph_destroy(struct leak_graph *graph)
{
    if (graph->nodes)
        metadata_free(graph->nodes, nodes_size(graph));
    VECTOR_CLEAR(graph->targets);
}

void leak_graph_add_edge(struct leak_graph *graph, uint32_t source, uint32_t target)
{
    struct leak_node *from = &graph->nodes[source];
    struct leak_node *to = &graph->nodes[target];
    if (to->kind != SNAPSHOT_CYCLE)
        to->kind = source == target ? SNAPSHOT_CYCLE : SNAPSHOT_INDIRECT;
    if (graph->targets.count == NONE || !VECTOR_PUSH(graph->targets, target))
        return;
    if (!from->end_edge)
        from->next_edge = (uint32_t)graph->targets.count - 1;
    from->end_edge = (uint32_t)graph->targets.count;
}

static uint32_t discover(struct search *search, uint32_t number, uint32_t parent)
{
    struct leak_node *node = &search->nodes[number];
    node->order = node->lowest = ++search->order;
    node->parent = parent;
    node->below = search->waiting;
    return search->waiting = number;
}

static void close_component(struct search *search, uint32_t first)
{
    bool is_cycle = search->waiting != first;
    for (uint32_t end = search->nodes[first].below; search->waiting != end;) {
        struct leak_node *node = &search->nodes[search->waiting];
        node->order = NONE;
        if (is_cycle)
            node->kind = SNAPSHOT_CYCLE;
        search->waiting = node->below;
    }
}

static void lower(struct leak_node *node, uint32_t order)
{
    node->lowest = order < node->lowest ? order : node->lowest;
}

/* Returns the node to go on from. */
static uint32_t advance(struct search *search, const uint32_t *targets, uint32_t number)
{
    struct leak_node *node = &search->nodes[number];
    while (node->next_edge < node->end_edge) {
        uint32_t target = targets[node->next_edge++];
        if (!search->nodes[target].order)
            return discover(search, target, number);
        lower(node, search->nodes[target].order);
    }
    if (node->lowest == node->order)
        close_component(search, number);
    else
        lower(&search->nodes[node->parent], node->lowest);
    return node->parent;
}

void leak_graph_find_cycles(struct leak_graph *graph)
{
    struct search search = { graph->nodes, 0, NONE };
    for (uint32_t first = 0; first < graph->count; first++) {
        if (graph->nodes[first].order || !graph->nodes[first].end_edge)
            continue;
        for (uint32_t number = discover(&search, first, NONE); number != NONE;)
            number = advance(&search, graph->targets.items, number);
    }
}

enum snapshot_leak_kind leak_graph_kind(const struct leak_graph *graph, uint32_t node)
{
    return graph->nodes[node].kind;
}
