/* Dominators by Lengauer and Tarjan's algorithm with path compression. Its simpler relatives take
 * quadratic time on a common heap: a long list whose members are also in a table.
 *
 * Nodes go by their number in a depth-first search, counted from 1, so that 0 is none. */
#include "graph.h"

#include "support.h"

#include <stdlib.h>

enum { PREFETCH_DISTANCE = 16 };

/* What the search for semidominators reads together. */
struct link {
    uint32_t ancestor;   /* in the forest of finished nodes; at first the parent in the search */
    uint32_t least_semi; /* the least semidominator from here up to, but without, the ancestor */
    uint32_t least_node; /* which has it */
    uint32_t semi;
};

struct dominators {
    uint32_t count;
    uint32_t *nodes; /* by number, like the rest */
    struct link *links;
    uint32_t *first_source, *sources; /* the edges, reversed */
    uint32_t *immediate;
    uint32_t *stack;
};

/* Returns each node's number. */
static uint32_t *number_nodes(struct dominators *tree, const struct graph *graph, uint32_t start)
{
    uint32_t *numbers = array_new(graph->node_count, sizeof *numbers);
    struct step {
        uint32_t number, next_edge, end_edge;
    } *path = array_new(graph->node_count + (size_t)1, sizeof *path);
    size_t depth = 0;
    for (uint32_t node = start;;) {
        if (!numbers[node]) {
            uint32_t number = numbers[node] = ++tree->count;
            tree->nodes[number] = node;
            tree->links[number].ancestor = path[depth].number;
            path[++depth] =
                (struct step){ number, graph->first_edge[node], graph->first_edge[node + 1] };
        }
        while (depth && path[depth].next_edge == path[depth].end_edge)
            depth--;
        if (!depth)
            break;
        node = graph->targets[path[depth].next_edge++];
        __builtin_prefetch(&graph->first_edge[node]);
    }
    free(path);
    return numbers;
}

static void reverse_edges(struct dominators *tree, const struct graph *graph,
                          const uint32_t *numbers)
{
    uint32_t *ends = tree->first_source = array_new(tree->count + (size_t)2, sizeof *ends);
    for (uint32_t node = 0; node < graph->node_count; node++) {
        uint32_t end = numbers[node] ? graph->first_edge[node + 1] : 0;
        for (uint32_t edge = graph->first_edge[node]; edge < end; edge++)
            ends[numbers[graph->targets[edge]]]++;
    }
    for (uint32_t number = 1; number <= tree->count + 1; number++)
        ends[number] += ends[number - 1];
    tree->sources = array_new(ends[tree->count] + (size_t)1, sizeof *tree->sources);
    for (uint32_t node = 0; node < graph->node_count; node++) {
        uint32_t end = numbers[node] ? graph->first_edge[node + 1] : 0;
        for (uint32_t edge = graph->first_edge[node]; edge < end; edge++)
            tree->sources[--ends[numbers[graph->targets[edge]]]] = numbers[node];
    }
}

/* The node's link, once it reaches past all the nodes above `limit`, which are the finished ones.
 */
static const struct link *compress(struct dominators *tree, uint32_t number, uint32_t limit)
{
    size_t depth = 0;
    const struct link *above = &tree->links[number];
    for (; above->ancestor > limit; above = &tree->links[number = above->ancestor])
        tree->stack[depth++] = number;
    while (depth) {
        struct link *link = &tree->links[tree->stack[--depth]];
        link->ancestor = above->ancestor;
        if (above->least_semi < link->least_semi) {
            link->least_semi = above->least_semi;
            link->least_node = above->least_node;
        }
        above = link;
    }
    return above;
}

static uint32_t find_semidominator(struct dominators *tree, uint32_t number)
{
    uint32_t semi = number;
    for (uint32_t edge = tree->first_source[number + 1]; edge-- > tree->first_source[number];) {
        if (edge >= PREFETCH_DISTANCE)
            __builtin_prefetch(&tree->links[tree->sources[edge - PREFETCH_DISTANCE]]);
        uint32_t source = tree->sources[edge];
        uint32_t found = source <= number ? source : compress(tree, source, number)->least_semi;
        semi = found < semi ? found : semi;
    }
    return semi;
}

/* Until a node's entry in `immediate` is set, it links the nodes with the same semidominator. */
static void find_dominators(struct dominators *tree)
{
    uint32_t *waiting = array_new(tree->count + (size_t)1, sizeof *waiting);
    for (uint32_t number = tree->count; number; number--) {
        for (uint32_t member = waiting[number], next; member; member = next) {
            const struct link *link = compress(tree, member, number);
            next = tree->immediate[member];
            tree->immediate[member] = link->least_semi < number ? link->least_node : number;
        }
        uint32_t semi = find_semidominator(tree, number);
        tree->links[number] = (struct link){ tree->links[number].ancestor, semi, number, semi };
        tree->immediate[number] = waiting[semi];
        waiting[semi] = number;
    }
    for (uint32_t number = 2; number <= tree->count; number++) {
        if (tree->immediate[number] != tree->links[number].semi)
            tree->immediate[number] = tree->immediate[tree->immediate[number]];
    }
    free(waiting);
}

void graph_retain(const struct graph *graph, uint32_t start, uint64_t *weights)
{
    size_t room = graph->node_count + (size_t)1;
    struct dominators tree = {
        .nodes = array_new(room, sizeof *tree.nodes),
        .links = array_new(room, sizeof *tree.links),
        .immediate = array_new(room, sizeof *tree.immediate),
        .stack = array_new(room, sizeof *tree.stack),
    };
    uint32_t *numbers = number_nodes(&tree, graph, start);
    reverse_edges(&tree, graph, numbers);
    free(numbers);
    find_dominators(&tree);
    for (uint32_t number = tree.count; number > 1; number--)
        weights[tree.nodes[tree.immediate[number]]] += weights[tree.nodes[number]];
    free(tree.nodes);
    free(tree.links);
    free(tree.first_source);
    free(tree.sources);
    free(tree.immediate);
    free(tree.stack);
}
