/* A heap snapshot in memory. lib/base/snapshot_format.h describes the file. */
#ifndef BESOM_COMMAND_SNAPSHOT_H
#define BESOM_COMMAND_SNAPSHOT_H

#include "base/snapshot_format.h"
#include "snapshot/graph.h"
#include "symbols/call_stack.h"

struct recorded_stack {
    struct snapshot_stack record;
    struct return_address *calls;
    size_t count;
    const struct call_stack *named; /* NULL until snapshot_stack is asked for it */
};

/* Every number in it is in range. In the four numbered lists, item 0 stands for none. */
struct snapshot {
    struct call_stacks *names;
    struct snapshot_process process;
    char *program;   /* its first argument */
    bool is_running; /* for its user to set: the process has outlived the program */
    struct {
        struct symbol_module **items;
        size_t count;
    } modules;
    struct {
        struct recorded_stack *items;
        size_t count;
    } stacks;
    struct {
        struct recorded_thread {
            uint32_t id;
            char *name;
        } * items;
        size_t count;
    } threads;
    struct {
        struct recorded_mapping {
            uint64_t start;
            char *name;
        } * items;
        size_t count;
    } mappings;
    struct {
        struct snapshot_reclaimed *items;
        size_t count;
    } reclaimed;
    struct {
        struct snapshot_heap_error *items;
        size_t count;
    } heap_errors;
    uint64_t other_bytes; /* of memory that is not the heap's; 0 if that is unknown */
    char *suppressions;   /* the program's own, or NULL */
    struct {
        uint64_t *items; /* see SNAPSHOT_RUNTIME_BLOCKS */
        size_t count;
    } runtime_blocks;

    /* The blocks, in address order. */
    uint32_t block_count;
    uint64_t *addresses, *sizes;
    uint32_t *stack_numbers;

    /* Those that say most about the program come first. */
    uint32_t root_count;
    struct snapshot_root *roots;

    /* A node for each block, then the node `block_count`, with an edge for each root. */
    struct graph graph;
    uint8_t *interior_edges; /* a bit for each edge between blocks */

    /* From snapshot_analyse, for each node: see graph_shortest_paths and graph_classify. */
    uint32_t *parents, *nearest_first;
    uint8_t *kinds;
};

static inline bool snapshot_edge_is_interior(const struct snapshot *snapshot, uint32_t edge)
{
    return snapshot->interior_edges[edge / 8] >> edge % 8 & 1;
}

bool snapshot_is_one(const void *bytes, size_t size);

/* NULL if the snapshot is whole, as far as its outline shows. Otherwise a phrase for the caller to
 * free, which follows the file's name: "is cut short". */
char *snapshot_check(const void *bytes, size_t size);

/* False unless the snapshot is whole, in that sense. */
bool snapshot_peek(const void *bytes, size_t size, struct snapshot_process *process);

/* Returns the same as snapshot_check, having checked everything. The snapshot keeps no pointer into
 * the bytes, and needs snapshot_free either way. */
char *snapshot_parse(struct snapshot *snapshot, struct call_stacks *names, const void *bytes,
                     size_t size);

void snapshot_analyse(struct snapshot *snapshot);
void snapshot_free(struct snapshot *snapshot);

/* Reads, parses and analyses a file, or ends the command with a message. */
void snapshot_load(struct snapshot *snapshot, struct call_stacks *names, const char *path);

/* Stack 0 has no frames. */
const struct call_stack *snapshot_stack(struct snapshot *snapshot, uint32_t number);

/* The block that holds the address, or NO_NODE. */
uint32_t snapshot_block_at(const struct snapshot *snapshot, uint64_t address);

/* What each node retains, in bytes: see graph_retain. The caller frees the array. */
uint64_t *snapshot_retained(const struct snapshot *snapshot);

/* Such as "the global `cache` in server". The caller frees it. */
char *snapshot_root_name(const struct snapshot *snapshot, const struct snapshot_root *root);

/* "reachable", "direct", "indirect" or "cycle". */
const char *node_kind_name(enum node_kind kind);

#endif
