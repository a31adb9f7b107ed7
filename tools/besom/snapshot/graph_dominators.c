/* Dominators by Lengauer and Tarjan's algorithm, in its form with balanced trees. Its simpler
 * relatives take quadratic time on a common heap, a long list whose members are also in a table,
 * or spend seconds on cache misses in a tangled one.
 *
 * Nodes go by their number in a depth-first search, counted from 1, so that 0 is none. */
#include "snapshot/graph.h"

#include "support/support.h"

#include <stdlib.h>

enum { PREFETCH_DISTANCE = 16, PREFETCH_EDGES_MOST = 8 };

struct label {
    uint32_t semi; /* the least semidominator on some path */
    uint32_t node; /* which has it */
};

/* The finished nodes form a forest. Each of its trees is kept as a chain of balanced subtrees. */
struct link {
    uint32_t ancestor;  /* 0 for the root of a subtree */
    struct label label; /* of the path up to the ancestor */
};

struct vertex {
    uint32_t node, parent;
    union {
        struct {
            uint32_t next_edge, end_edge; /* during the search */
        };
        struct {
            uint32_t semi, dominator; /* after it */
        };
    };
    uint32_t waiting; /* heads the list, through `dominator`, of those whose `semi` this is */
    uint32_t next,
        size; /* for the root of a subtree: the next in its chain, and the paper's size */
};

struct dominators {
    uint32_t count;
    struct vertex *vertices;
    struct link *links;               /* apart, because they are read at random */
    uint32_t *first_source, *sources; /* the edges, reversed */
    uint32_t *stack;
};

/* The graph with each node's number and edges side by side, so that a step of the search waits for
 * memory once. An entry is these words, then the place of each target's entry. */
enum { ENTRY_NUMBER, ENTRY_NODE, ENTRY_END, ENTRY_EDGES };

static uint32_t entry_of(const struct graph *graph, uint32_t node)
{
    return graph->first_edge[node] + ENTRY_EDGES * node;
}

static uint32_t *make_entries(const struct graph *graph)
{
    size_t size = graph->first_edge[graph->node_count] + (size_t)ENTRY_EDGES * graph->node_count;
    if (size > UINT32_MAX)
        FAIL("the graph is too large to find what its blocks retain");
    uint32_t *entries = array_new(size, sizeof *entries);
    for (uint32_t node = 0, at = 0; node < graph->node_count; node++) {
        entries[at + ENTRY_NODE] = node;
        entries[at + ENTRY_END] = entry_of(graph, node + 1);
        at += ENTRY_EDGES;
        for (uint32_t edge = graph->first_edge[node]; edge < graph->first_edge[node + 1]; edge++)
            entries[at++] = entry_of(graph, graph->targets[edge]);
    }
    return entries;
}

static void prefetch_targets(const uint32_t *entries, uint32_t entry)
{
    size_t end = size_min(entries[entry + ENTRY_END], entry + ENTRY_EDGES + PREFETCH_EDGES_MOST);
    for (size_t at = entry + ENTRY_EDGES; at < end; at++) {
        __builtin_prefetch(&entries[entries[at]]);
        __builtin_prefetch(&entries[entries[at]] + ENTRY_EDGES + 2);
    }
}

static void number_nodes(struct dominators *tree, uint32_t *entries, uint32_t entry)
{
    for (uint32_t current = 0;;) {
        if (!entries[entry + ENTRY_NUMBER]) {
            prefetch_targets(entries, entry);
            uint32_t number = entries[entry + ENTRY_NUMBER] = ++tree->count;
            tree->vertices[number] = (struct vertex){ .node = entries[entry + ENTRY_NODE],
                                                      .parent = current,
                                                      .next_edge = entry + ENTRY_EDGES,
                                                      .end_edge = entries[entry + ENTRY_END],
                                                      .size = 1 };
            tree->links[number].label = (struct label){ number, number };
            current = number;
        }
        while (current && tree->vertices[current].next_edge == tree->vertices[current].end_edge)
            current = tree->vertices[current].parent;
        if (!current)
            return;
        entry = entries[tree->vertices[current].next_edge++];
    }
}

#define FOR_EACH_EDGE(entries, size, source, edge)                  \
    for (uint32_t *source = (entries); source < (entries) + (size); \
         source = (entries) + source[ENTRY_END])                    \
        for (uint32_t *edge = source + ENTRY_EDGES; edge < (entries) + source[ENTRY_END]; edge++)

/* Uses the entries up. Each pass has one access at random, so the processor can overlap many. */
static void reverse_edges(struct dominators *tree, uint32_t *entries, uint32_t size)
{
    uint32_t *ends = tree->first_source = array_new(tree->count + (size_t)2, sizeof *ends);
    FOR_EACH_EDGE(entries, size, source, edge)
        *edge = source[ENTRY_NUMBER] ? entries[*edge + ENTRY_NUMBER] : 0;
    FOR_EACH_EDGE(entries, size, source, edge)
        ends[*edge]++;
    for (uint32_t number = 1; number <= tree->count + 1; number++)
        ends[number] += ends[number - 1];
    tree->sources = array_new(ends[tree->count], sizeof *tree->sources);
    FOR_EACH_EDGE(entries, size, source, edge)
        *edge = --ends[*edge];
    FOR_EACH_EDGE(entries, size, source, edge)
        tree->sources[*edge] = source[ENTRY_NUMBER];
}

static struct label least_of(struct label first, struct label second)
{
    return second.semi < first.semi ? second : first;
}

/* The label of the path from a finished node up to its tree's root, which it also compresses. */
static struct label evaluate(struct dominators *tree, uint32_t number)
{
    size_t depth = 0;
    for (; tree->links[number].ancestor; number = tree->links[number].ancestor)
        tree->stack[depth++] = number;
    struct label label = { NO_NODE, 0 };
    while (depth) {
        struct link *link = &tree->links[tree->stack[--depth]];
        label = least_of(link->label, label);
        *link = (struct link){ number, label };
    }
    return least_of(label, tree->links[number].label);
}

/* Merges the subtrees at the start of a node's chain whose labels its own supersedes. */
static uint32_t merge_chain(struct dominators *tree, uint32_t number)
{
    struct vertex *vertices = tree->vertices;
    struct label label = { vertices[number].semi, number };
    uint32_t root = number;
    for (uint32_t next; label.semi < tree->links[next = vertices[root].next].label.semi;) {
        uint32_t after = vertices[next].next;
        if ((uint64_t)vertices[root].size + vertices[after].size >= 2UL * vertices[next].size) {
            tree->links[next].ancestor = root;
            vertices[root].next = after;
        } else {
            vertices[next].size = vertices[root].size;
            root = tree->links[root].ancestor = next;
        }
    }
    tree->links[number].label = tree->links[root].label = label;
    return root;
}

static void link_to_parent(struct dominators *tree, uint32_t number)
{
    struct vertex *vertex = &tree->vertices[number];
    struct vertex *parent = &tree->vertices[vertex->parent];
    uint32_t shorter = merge_chain(tree, number);
    parent->size += vertex->size;
    if (parent->size < 2UL * vertex->size) {
        uint32_t longer = shorter;
        shorter = parent->next;
        parent->next = longer;
    }
    for (; shorter; shorter = tree->vertices[shorter].next)
        tree->links[shorter].ancestor = vertex->parent;
}

static void prefetch_links(const struct dominators *tree, uint32_t edge)
{
    if (edge >= 2 * PREFETCH_DISTANCE) {
        uint32_t nearer = tree->sources[edge - PREFETCH_DISTANCE];
        __builtin_prefetch(&tree->links[tree->sources[edge - 2 * PREFETCH_DISTANCE]]);
        __builtin_prefetch(&tree->links[tree->links[nearer].ancestor]);
    }
}

static uint32_t find_semidominator(struct dominators *tree, uint32_t number)
{
    uint32_t semi = number;
    for (uint32_t edge = tree->first_source[number + 1]; edge-- > tree->first_source[number];) {
        prefetch_links(tree, edge);
        uint32_t source = tree->sources[edge];
        uint32_t found = source <= number ? source : evaluate(tree, source).semi;
        semi = found < semi ? found : semi;
    }
    return semi;
}

/* Gives each its dominator, or a node that has the same one. */
static void settle_waiting(struct dominators *tree, uint32_t number)
{
    for (uint32_t member = tree->vertices[number].waiting, next; member; member = next) {
        struct label least = evaluate(tree, member);
        next = tree->vertices[member].dominator;
        tree->vertices[member].dominator = least.semi < number ? least.node : number;
    }
}

static void find_dominators(struct dominators *tree)
{
    struct vertex *vertices = tree->vertices;
    for (uint32_t number = tree->count; number > 1; number--) {
        settle_waiting(tree, number);
        uint32_t semi = vertices[number].semi = find_semidominator(tree, number);
        vertices[number].dominator = vertices[semi].waiting;
        vertices[semi].waiting = number;
        link_to_parent(tree, number);
    }
    settle_waiting(tree, 1);
    for (struct vertex *vertex = vertices + 2; vertex <= vertices + tree->count; vertex++) {
        if (vertex->dominator != vertex->semi)
            vertex->dominator = vertices[vertex->dominator].dominator;
    }
}

void graph_retain(const struct graph *graph, uint32_t start, uint64_t *weights)
{
    size_t room = graph->node_count + (size_t)1;
    struct dominators tree = {
        .vertices = array_new(room, sizeof *tree.vertices),
        .links = array_new(room, sizeof *tree.links),
        .stack = array_new(room, sizeof *tree.stack),
    };
    uint32_t *entries = make_entries(graph);
    number_nodes(&tree, entries, entry_of(graph, start));
    reverse_edges(&tree, entries, entry_of(graph, graph->node_count));
    free(entries);
    find_dominators(&tree);
    for (const struct vertex *vertex = tree.vertices + tree.count; vertex->parent; vertex--)
        weights[tree.vertices[vertex->dominator].node] += weights[vertex->node];
    free(tree.vertices);
    free(tree.links);
    free(tree.first_source);
    free(tree.sources);
    free(tree.stack);
}
