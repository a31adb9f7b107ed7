/* Telling direct leaks, indirect ones and cycles apart, in a graph of unreachable blocks. */
#ifndef BESOM_LEAKS_LEAK_KINDS_H
#define BESOM_LEAKS_LEAK_KINDS_H

#include "base/snapshot_format.h"
#include "os/vector.h"

struct leak_graph {
    struct leak_node *nodes;
    uint32_t count;
    VECTOR(uint32_t) targets; /* of the edges, in the order of their sources */
};

/* False if there is no memory. Either way leak_graph_destroy must follow. */
bool leak_graph_create(struct leak_graph *graph, uint32_t count);
void leak_graph_destroy(struct leak_graph *graph);

/* In the order of their sources. One for which there is no memory can only hide a cycle. */
void leak_graph_add_edge(struct leak_graph *graph, uint32_t source, uint32_t target);

/* Once all edges are added, and before leak_graph_kind. */
void leak_graph_find_cycles(struct leak_graph *graph);
enum snapshot_leak_kind leak_graph_kind(const struct leak_graph *graph, uint32_t node);

#endif
