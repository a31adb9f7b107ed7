#include "loss_records.h"

#include "support/support.h"

#include <stdlib.h>

struct sorting {
    struct snapshot *snapshot;
    uint8_t *kinds;           /* by block: a LEAK_ bit, or 0 for one that does not count */
    uint64_t *indirect_bytes; /* by block */
    uint32_t *waiting;        /* blocks whose pointers are yet to be followed */
    size_t waiting_count;
    uint8_t *new_frames; /* by stack, plus one; 0 until it is needed */
};

struct leak leak_of(const struct call_stack *stack, unsigned kind)
{
    struct frame *frames = array_new(stack->count, sizeof *frames);
    for (size_t index = 0; index < stack->count; index++)
        frames[index] = *stack->frames[index];
    return (struct leak){ { frames, stack->count }, stack->allocator, .kinds = kind };
}

static size_t new_frames_of(const struct sorting *sorting, uint32_t stack)
{
    if (!sorting->new_frames[stack]) {
        struct leak leak = leak_of(snapshot_stack(sorting->snapshot, stack), 0);
        sorting->new_frames[stack] = (uint8_t)(count_new_frames(leak.stack) + 1);
        free((void *)leak.stack.items);
    }
    return sorting->new_frames[stack] - 1U;
}

/* Valgrind accepts a pointer into a C++ array, string or object with several bases by what the
 * block holds. A snapshot does not have that, so any block of operator new's passes. */
static bool is_proper_pointer(const struct sorting *sorting, uint32_t source, uint32_t edge)
{
    const struct snapshot *snapshot = sorting->snapshot;
    const struct graph *graph = &snapshot->graph;
    bool is_interior = source == snapshot->block_count
                           ? snapshot->roots[edge - graph->first_edge[source]].is_interior
                           : snapshot_edge_is_interior(snapshot, edge);
    return !is_interior || new_frames_of(sorting, snapshot->stack_numbers[graph->targets[edge]]);
}

static void find_reachable(struct sorting *sorting)
{
    const struct graph *graph = &sorting->snapshot->graph;
    sorting->waiting[sorting->waiting_count++] = sorting->snapshot->block_count;
    while (sorting->waiting_count) {
        uint32_t source = sorting->waiting[--sorting->waiting_count];
        for (uint32_t edge = graph->first_edge[source]; edge < graph->first_edge[source + 1];
             edge++) {
            uint32_t target = graph->targets[edge];
            if (sorting->kinds[target] == LEAK_POSSIBLE &&
                is_proper_pointer(sorting, source, edge)) {
                sorting->kinds[target] = LEAK_REACHABLE;
                sorting->waiting[sorting->waiting_count++] = target;
            }
        }
    }
}

/* Every other lost block that it leads to becomes indirect, even one that has gathered some. */
static void gather_followers(struct sorting *sorting, uint32_t leader)
{
    const struct graph *graph = &sorting->snapshot->graph;
    sorting->waiting[sorting->waiting_count++] = leader;
    while (sorting->waiting_count) {
        uint32_t source = sorting->waiting[--sorting->waiting_count];
        for (uint32_t edge = graph->first_edge[source]; edge < graph->first_edge[source + 1];
             edge++) {
            uint32_t target = graph->targets[edge];
            if (target == leader || sorting->kinds[target] != LEAK_DEFINITE)
                continue;
            sorting->kinds[target] = LEAK_INDIRECT;
            sorting->indirect_bytes[leader] +=
                sorting->snapshot->sizes[target] + sorting->indirect_bytes[target];
            sorting->indirect_bytes[target] = 0;
            sorting->waiting[sorting->waiting_count++] = target;
        }
    }
}

/* What is reachable and has no stack is Besom's own. */
static void sort_blocks(struct sorting *sorting)
{
    const struct snapshot *snapshot = sorting->snapshot;
    for (uint32_t block = 0; block < snapshot->block_count; block++)
        sorting->kinds[block] =
            snapshot->kinds[block] == NODE_REACHABLE ? LEAK_POSSIBLE : LEAK_DEFINITE;
    find_reachable(sorting);
    for (size_t index = 0; index < snapshot->runtime_blocks.count; index++) {
        uint32_t block = snapshot_block_at(snapshot, snapshot->runtime_blocks.items[index]);
        if (block != NO_NODE)
            sorting->kinds[block] = 0;
    }
    for (uint32_t block = 0; block < snapshot->block_count; block++) {
        if (sorting->kinds[block] == LEAK_DEFINITE)
            gather_followers(sorting, block);
        else if (snapshot->kinds[block] == NODE_REACHABLE && !snapshot->stack_numbers[block])
            sorting->kinds[block] = 0;
    }
}

static struct loss_record empty_record(const struct sorting *sorting, uint32_t block, size_t frames)
{
    uint32_t number = sorting->snapshot->stack_numbers[block];
    const struct recorded_stack *stack = &sorting->snapshot->stacks.items[number];
    size_t skipped = size_min(new_frames_of(sorting, number), stack->count);
    return (struct loss_record){ .kind = sorting->kinds[block],
                                 .stack = snapshot_stack(sorting->snapshot, number),
                                 .calls = skipped ? stack->calls + skipped : stack->calls,
                                 .call_count = size_min(stack->count - skipped, frames - 1),
                                 .allocator = stack->record.allocator };
}

/* One for each stack's number and kind. */
static struct loss_records tally_blocks(const struct sorting *sorting, size_t frames)
{
    const struct snapshot *snapshot = sorting->snapshot;
    size_t most = size_min(snapshot->stacks.count * LEAK_KIND_COUNT, snapshot->block_count);
    struct loss_records records = { array_new(most, sizeof *records.items), 0 };
    uint32_t(*places)[LEAK_KIND_COUNT] = array_new(snapshot->stacks.count, sizeof *places);
    for (uint32_t block = 0; block < snapshot->block_count; block++) {
        unsigned kind = sorting->kinds[block];
        if (!kind)
            continue;
        uint32_t *place = &places[snapshot->stack_numbers[block]][__builtin_ctz(kind)];
        if (!*place) {
            records.items[records.count++] = empty_record(sorting, block, frames);
            *place = (uint32_t)records.count;
        }
        amount_add(&records.items[*place - 1].amount, (struct amount){ 1, snapshot->sizes[block] });
        records.items[*place - 1].indirect_bytes += sorting->indirect_bytes[block];
    }
    free(places);
    return records;
}

static int compare_origins(const void *left, const void *right)
{
    const struct loss_record *first = left;
    const struct loss_record *second = right;
    int order = COMPARE(first->kind, second->kind);
    order = order ? order : COMPARE(first->allocator, second->allocator);
    order = order ? order : COMPARE(first->call_count, second->call_count);
    for (size_t index = 0; !order && index < first->call_count; index++)
        order = COMPARE(first->calls[index].address, second->calls[index].address);
    return order;
}

static int compare_sizes(const void *left, const void *right)
{
    const struct loss_record *first = left;
    const struct loss_record *second = right;
    int order = COMPARE(first->amount.bytes + first->indirect_bytes,
                        second->amount.bytes + second->indirect_bytes);
    return order ? order : compare_origins(left, right);
}

static void merge_equals(struct loss_records *records)
{
    ARRAY_SORT(records, compare_origins);
    size_t kept = 0;
    for (size_t index = 0; index < records->count; index++) {
        struct loss_record record = records->items[index];
        if (kept && compare_origins(&records->items[kept - 1], &record) == 0) {
            amount_add(&records->items[kept - 1].amount, record.amount);
            records->items[kept - 1].indirect_bytes += record.indirect_bytes;
        } else {
            records->items[kept++] = record;
        }
    }
    records->count = kept;
}

struct loss_records loss_records_of(struct snapshot *snapshot, size_t frames)
{
    size_t nodes = snapshot->graph.node_count;
    struct sorting sorting = { .snapshot = snapshot,
                               .kinds = array_new(nodes, sizeof *sorting.kinds),
                               .indirect_bytes = array_new(nodes, sizeof *sorting.indirect_bytes),
                               .waiting = array_new(nodes, sizeof *sorting.waiting),
                               .new_frames = array_new(snapshot->stacks.count, 1) };
    sort_blocks(&sorting);
    struct loss_records records = tally_blocks(&sorting, frames);
    merge_equals(&records);
    ARRAY_SORT(&records, compare_sizes);
    free(sorting.kinds);
    free(sorting.indirect_bytes);
    free(sorting.waiting);
    free(sorting.new_frames);
    return records;
}
