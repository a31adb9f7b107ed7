#include "explain/why_path.h"

#include "support/support.h"
#include "support/text.h"
#include "support/units.h"

#include <search.h>
#include <stdlib.h>

/* A longer path loses its middle. */
enum { STEPS_AT_EACH_END = 12 };

/* Where a block's shortest path starts. */
struct origin {
    uint32_t root;
    uint32_t depth; /* 1 if the root points to the block itself */
};

struct named_holder {
    struct holder holder; /* first, so that freeing it frees this */
    uint64_t key[3];
};

static struct origin *find_origins(const struct snapshot *snapshot)
{
    struct origin *origins = array_new(snapshot->block_count, sizeof *origins);
    for (uint32_t root = snapshot->root_count; root--;)
        origins[snapshot->roots[root].block] = (struct origin){ root, 1 };
    const uint32_t *end = snapshot->nearest_first + snapshot->graph.node_count;
    for (const uint32_t *block = snapshot->nearest_first + 1; block < end && *block != NO_NODE;
         block++) {
        uint32_t parent = snapshot->parents[*block];
        if (parent != snapshot->block_count)
            origins[*block] = (struct origin){ origins[parent].root, origins[parent].depth + 1 };
    }
    return origins;
}

static int compare_keys(const void *left, const void *right)
{
    const uint64_t *first = ((const struct named_holder *)left)->key;
    const uint64_t *second = ((const struct named_holder *)right)->key;
    size_t index = first[0] != second[0] ? 0 : first[1] != second[1] ? 1 : 2;
    return COMPARE(first[index], second[index]);
}

static int compare_most_held_first(const void *left, const void *right)
{
    const struct holder *first = *(struct holder *const *)left;
    const struct holder *second = *(struct holder *const *)right;
    int order = COMPARE(second->held.bytes, first->held.bytes);
    return order ? order : COMPARE(first->root, second->root);
}

/* All the slots of an array are one holder. */
static struct holder *holder_of(const struct snapshot *snapshot, struct holders *holders,
                                void **index, const struct snapshot_root *root)
{
    struct named_holder wanted = { .key = { root->kind, root->owner, root->frame.address } };
    if (root->kind == SNAPSHOT_ROOT_GLOBAL)
        wanted.key[2] =
            root->slot -
            symbols_of_data(snapshot->modules.items[root->frame.module], root->slot).offset;
    struct holder **known = tfind(&wanted, index, compare_keys);
    if (known)
        return *known;
    struct named_holder *added = must_have(malloc(sizeof *added));
    *added = wanted;
    must_have(tsearch(added, index, compare_keys));
    ARRAY_APPEND(holders, &added->holder);
    return &added->holder;
}

static void keep_item(void *item)
{
    (void)item;
}

struct holders holders_find(const struct snapshot *snapshot, const bool *chosen)
{
    struct origin *origins = find_origins(snapshot);
    struct holder **by_root = array_new(snapshot->root_count, sizeof *by_root);
    struct holders holders = { 0 };
    void *index = NULL;
    for (uint32_t block = 0; block < snapshot->block_count; block++) {
        if (!chosen[block] || snapshot->kinds[block] != NODE_REACHABLE)
            continue;
        struct origin origin = origins[block];
        const struct snapshot_root *root = &snapshot->roots[origin.root];
        if (!by_root[origin.root])
            by_root[origin.root] = holder_of(snapshot, &holders, &index, root);
        struct holder *holder = by_root[origin.root];
        if (!holder->depth || origin.depth < holder->depth)
            *holder = (struct holder){ root, block, origin.depth, holder->held };
        amount_add(&holder->held, (struct amount){ 1, snapshot->sizes[block] });
    }
    tdestroy(index, keep_item);
    free(by_root);
    free(origins);
    ARRAY_SORT(&holders, compare_most_held_first);
    return holders;
}

void holders_free(struct holders holders)
{
    for (size_t index = 0; index < holders.count; index++)
        free(holders.items[index]);
    free(holders.items);
}

/* Many programs allocate everything through one function, so its caller is named too. */
char *block_origin(struct snapshot *snapshot, uint32_t block)
{
    const struct call_stack *stack = snapshot_stack(snapshot, snapshot->stack_numbers[block]);
    const struct frame *frame = call_stack_caller(stack);
    if (!frame)
        return text_format("an unrecorded stack");
    size_t next = 1;
    while (stack->frames[next - 1] != frame)
        next++;
    char *origin = frame_describe(frame);
    if (next == stack->count || frame_is_main(frame))
        return origin;
    char *caller = frame_short_name(stack->frames[next]);
    char *both = text_format("%s, called by %s", origin, caller);
    free(caller);
    free(origin);
    return both;
}

static void print_step(struct snapshot *snapshot, uint32_t block, const uint64_t *retained)
{
    char *origin = block_origin(snapshot, block);
    printf("    -> %#lx, %s", snapshot->addresses[block],
           bytes_label((double)snapshot->sizes[block]).text);
    if (retained)
        printf(", retaining %s", bytes_label((double)retained[block]).text);
    text_print(stdout, ", from %s\n", origin);
    free(origin);
}

static void print_path(struct snapshot *snapshot, const uint32_t *parents, uint32_t last,
                       uint32_t length, const uint64_t *retained)
{
    uint32_t *path = array_new(length, sizeof *path);
    for (uint32_t step = length; step--; last = parents[last])
        path[step] = last;
    size_t skipped = size_excess(length, 2 * STEPS_AT_EACH_END);
    for (size_t step = 0; step < length; step++) {
        if (step == STEPS_AT_EACH_END && skipped > 1) {
            printf("    -> %zu more blocks\n", skipped);
            step += skipped;
        }
        print_step(snapshot, path[step], retained);
    }
    free(path);
}

void holder_print_path(const struct holder *holder, struct snapshot *snapshot,
                       const uint64_t *retained)
{
    char *name = snapshot_root_name(snapshot, holder->root);
    text_print(stdout, "    %s%s\n", name,
               holder->root->is_interior ? ", by a pointer into the block's middle" : "");
    free(name);
    print_path(snapshot, snapshot->parents, holder->nearest, holder->depth, retained);
}

void cycle_print(struct snapshot *snapshot, uint32_t block)
{
    uint32_t *nearest_first = array_new(snapshot->graph.node_count, sizeof *nearest_first);
    uint32_t *parents = graph_shortest_paths(&snapshot->graph, block, nearest_first);
    const uint32_t *last = nearest_first;
    while (!graph_has_edge(&snapshot->graph, *last, block))
        last++;
    uint32_t length = 1;
    for (uint32_t at = *last; at != block; at = parents[at])
        length++;
    print_path(snapshot, parents, *last, length, NULL);
    puts("    -> back to the first");
    free(parents);
    free(nearest_first);
}
