/* Analyses of a directed graph. None recurses, since a list can be millions of nodes deep, and each
 * takes time in proportion to the graph, or nearly. The caller frees the arrays that they return,
 * which have one entry for each node. */
#ifndef BESOM_COMMAND_GRAPH_H
#define BESOM_COMMAND_GRAPH_H

#include "base/compiler.h"

#define NO_NODE UINT32_MAX

struct graph {
    uint32_t node_count;
    /* The edges of node n lead to targets[first_edge[n]] up to targets[first_edge[n + 1]]. */
    uint32_t *first_edge;
    uint32_t *targets;
};

bool graph_has_edge(const struct graph *graph, uint32_t source, uint32_t target);

/* The node before each on a shortest path from `start`, which is its own; NO_NODE if none.
 * Fills `queue` with the nodes that have one, the nearest first, and then NO_NODE if there is room.
 */
uint32_t *graph_shortest_paths(const struct graph *graph, uint32_t start, uint32_t *queue);

/* Spreads labels along the edges: each node labelled 0 that a seed leads to, through other such
 * nodes, gets the label of a nearest seed. A seed is a node with a label other than 0 and NO_NODE,
 * so NO_NODE closes a node off. */
void graph_spread(const struct graph *graph, uint32_t *labels);

enum node_kind {
    NODE_REACHABLE,
    NODE_DIRECT,   /* no edge leads to it */
    NODE_INDIRECT, /* only other unreachable nodes lead to it */
    NODE_CYCLE,    /* unreachable, and it leads back to itself */
    NODE_KIND_COUNT,
};

/* Each node's kind, given the result of graph_shortest_paths. */
uint8_t *graph_classify(const struct graph *graph, const uint32_t *parents);

/* Turns each node's weight into what it retains: the sum over the nodes, itself included, that
 * `start` reaches only through it. An unreachable node keeps its own weight. */
void graph_retain(const struct graph *graph, uint32_t start, uint64_t *weights);

#endif
