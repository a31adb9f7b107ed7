#include "snapshot/graph.h"

#include "support/support.h"

#include <stdlib.h>
#include <string.h>

/* How far ahead in its queue a search asks for a node's edges. */
enum { PREFETCH_DISTANCE = 16 };

bool graph_has_edge(const struct graph *graph, uint32_t source, uint32_t target)
{
    for (uint32_t edge = graph->first_edge[source]; edge < graph->first_edge[source + 1]; edge++) {
        if (graph->targets[edge] == target)
            return true;
    }
    return false;
}

static void prefetch_edges(const struct graph *graph, const uint32_t *queue, size_t waiting)
{
    if (waiting > PREFETCH_DISTANCE) {
        __builtin_prefetch(&graph->first_edge[queue[PREFETCH_DISTANCE]]);
        __builtin_prefetch(&graph->targets[graph->first_edge[queue[PREFETCH_DISTANCE / 2]]]);
    }
}

uint32_t *graph_shortest_paths(const struct graph *graph, uint32_t start, uint32_t *queue)
{
    uint32_t *parents = array_new(graph->node_count, sizeof *parents);
    memset(queue, 0xff, graph->node_count * sizeof *queue);
    memset(parents, 0xff, graph->node_count * sizeof *parents);
    queue[0] = parents[start] = start;
    for (size_t head = 0, tail = 1; head < tail; head++) {
        prefetch_edges(graph, queue + head, tail - head);
        uint32_t node = queue[head];
        for (uint32_t edge = graph->first_edge[node]; edge < graph->first_edge[node + 1]; edge++) {
            uint32_t target = graph->targets[edge];
            if (parents[target] == NO_NODE) {
                parents[target] = node;
                queue[tail++] = target;
            }
        }
    }
    return parents;
}

void graph_spread(const struct graph *graph, uint32_t *labels)
{
    uint32_t *queue = array_new(graph->node_count, sizeof *queue);
    size_t tail = 0;
    for (uint32_t node = 0; node < graph->node_count; node++) {
        if (labels[node] && labels[node] != NO_NODE)
            queue[tail++] = node;
    }
    for (size_t head = 0; head < tail; head++) {
        prefetch_edges(graph, queue + head, tail - head);
        uint32_t node = queue[head];
        for (uint32_t edge = graph->first_edge[node]; edge < graph->first_edge[node + 1]; edge++) {
            uint32_t target = graph->targets[edge];
            if (!labels[target]) {
                labels[target] = labels[node];
                queue[tail++] = target;
            }
        }
    }
    free(queue);
}

/* Strongly connected components by Gabow's path-based search. `open` holds the nodes whose
 * component is not yet known, and `boundaries` the places in it where a component may begin. */
struct component_search {
    const struct graph *graph;
    uint8_t *kinds;
    uint32_t *places; /* 0 if not seen; then its place in `open`, from 1; then NO_NODE */
    uint32_t *open, *boundaries;
    struct step {
        uint32_t node, next_edge;
    } * path;
    uint32_t open_count, boundary_count, depth;
};

static void enter(struct component_search *search, uint32_t node)
{
    search->open[++search->open_count] = node;
    search->boundaries[search->boundary_count++] = search->places[node] = search->open_count;
    search->path[search->depth++] = (struct step){ node, search->graph->first_edge[node] };
}

static void follow(struct component_search *search, uint32_t node, uint32_t target)
{
    uint32_t place = search->places[target];
    if (target == node)
        search->kinds[node] = NODE_CYCLE;
    else if (search->kinds[target] == NODE_DIRECT)
        search->kinds[target] = NODE_INDIRECT;
    if (!place)
        enter(search, target);
    else
        while (search->boundaries[search->boundary_count - 1] > place)
            search->boundary_count--;
}

static void leave(struct component_search *search, uint32_t node)
{
    search->depth--;
    uint32_t place = search->places[node];
    if (search->boundaries[search->boundary_count - 1] != place)
        return;
    search->boundary_count--;
    for (bool is_cycle = search->open_count > place; search->open_count >= place;) {
        uint32_t member = search->open[search->open_count--];
        search->places[member] = NO_NODE;
        if (is_cycle)
            search->kinds[member] = NODE_CYCLE;
    }
}

static void search_from(struct component_search *search, uint32_t first)
{
    const struct graph *graph = search->graph;
    for (enter(search, first); search->depth;) {
        struct step *step = &search->path[search->depth - 1];
        if (step->next_edge < graph->first_edge[step->node + 1])
            follow(search, step->node, graph->targets[step->next_edge++]);
        else
            leave(search, step->node);
    }
}

uint8_t *graph_classify(const struct graph *graph, const uint32_t *parents)
{
    size_t count = graph->node_count;
    struct component_search search = {
        .graph = graph,
        .kinds = array_new(count, sizeof *search.kinds),
        .places = array_new(count, sizeof *search.places),
        .open = array_new(count + 1, sizeof *search.open),
        .boundaries = array_new(count, sizeof *search.boundaries),
        .path = array_new(count, sizeof *search.path),
    };
    for (uint32_t node = 0; node < count; node++) {
        search.kinds[node] = parents[node] == NO_NODE ? NODE_DIRECT : NODE_REACHABLE;
        search.places[node] = parents[node] == NO_NODE ? 0 : NO_NODE;
    }
    for (uint32_t node = 0; node < count; node++) {
        if (!search.places[node])
            search_from(&search, node);
    }
    free(search.places);
    free(search.open);
    free(search.boundaries);
    free(search.path);
    return search.kinds;
}
