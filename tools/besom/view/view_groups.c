/* Blocks are first counted into bins: one for each stack, and one for each size of those without a
 * stack. Bins with the same key then merge into a group. */
#include "view/view_groups.h"

#include "support/support.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_REACHABLE_GROUPS = 300,
    MOST_OTHER_GROUPS = 100, /* of each other kind */
    LEAST_SITE_DEPTH = 4,    /* calls; with fewer, all might be those of one malloc wrapper */
    LARGE_SITES_MOST = 50,   /* a large site has more than one such part of its kind's bytes */
    EXACT_SIZES = 1024,      /* larger sizes share a bin with all of their bit length */
    RECLAIMED_BIN = EXACT_SIZES + 64, /* a reclaimed leak has left no size */
    SIZE_BINS,
};

struct bin {
    size_t number;
    size_t key;
    struct amount amount;
    uint64_t reclaimed_blocks;
    bool is_settled;
};

struct bins {
    struct bin *items;
    size_t count;
};

/* Bins that have one key. */
struct merger {
    struct bin *first;
    size_t count;
    struct amount amount;
};

struct mergers {
    struct merger *items;
    size_t count;
};

static int compare_keys(const void *left, const void *right)
{
    return COMPARE(((const struct bin *)left)->key, ((const struct bin *)right)->key);
}

static int compare_largest_first(const void *left, const void *right)
{
    const struct merger *first = left;
    const struct merger *second = right;
    int order = COMPARE(second->amount.bytes, first->amount.bytes);
    return order ? order : compare_keys(first->first, second->first);
}

static struct mergers merge_bins(struct bins *bins)
{
    struct mergers mergers = { 0 };
    ARRAY_SORT(bins, compare_keys);
    for (size_t index = 0; index < bins->count; index++) {
        struct bin *bin = &bins->items[index];
        if (!mergers.count || bin->key != bin[-1].key)
            ARRAY_APPEND(&mergers, (struct merger){ .first = bin });
        mergers.items[mergers.count - 1].count++;
        amount_add(&mergers.items[mergers.count - 1].amount, bin->amount);
    }
    ARRAY_SORT(&mergers, compare_largest_first);
    return mergers;
}

static size_t most_groups(unsigned kind)
{
    return kind == NODE_REACHABLE ? MOST_REACHABLE_GROUPS : MOST_OTHER_GROUPS;
}

static void add_bin(struct group *group, const struct bin *bin)
{
    size_t member =
        group->kind == GROUP_OF_ROOTS ? bin->number : size_excess(bin->number, SIZE_BINS);
    ARRAY_APPEND(&group->members, (uint32_t)member);
    amount_add(&group->amount, bin->amount);
    group->reclaimed_blocks += bin->reclaimed_blocks;
}

/* If they are too many, the last group takes all the rest. */
static void add_groups(struct groups *groups, unsigned kind, struct mergers mergers,
                       uint16_t *group_of_bin)
{
    size_t most = most_groups(kind);
    for (size_t index = 0; index < mergers.count; index++) {
        const struct merger *merger = &mergers.items[index];
        if (index < most)
            ARRAY_APPEND(groups, (struct group){ .kind = kind });
        struct group *group = &groups->items[groups->count - 1];
        group->folded_count += mergers.count > most && index >= most - 1;
        for (size_t at = 0; at < merger->count; at++) {
            add_bin(group, &merger->first[at]);
            group_of_bin[merger->first[at].number] = (uint16_t)(groups->count - 1);
        }
    }
    free(mergers.items);
}

/* The stack's innermost calls, with each function just once: a tree that is built by recursion has
 * a stack for every node, but it is one site. */
static const struct call_stack *site_of(struct snapshot *snapshot, size_t number, size_t depth)
{
    const struct recorded_stack *stack = &snapshot->stacks.items[number];
    struct return_address calls[SNAPSHOT_FRAMES_MOST];
    const char *functions[SNAPSHOT_FRAMES_MOST];
    size_t count = 0;
    for (size_t index = 0; index < stack->count && count < depth; index++) {
        struct return_address call = stack->calls[index];
        struct frames frames = symbols_of_call(snapshot->names->symbols, call.module, call.address);
        const char *function = frames.items[frames.count - 1].function;
        bool is_repeat = false;
        for (size_t at = 0; at < count && !is_repeat; at++)
            is_repeat = calls[at].address == call.address ||
                        (function && functions[at] && strcmp(function, functions[at]) == 0);
        calls[count] = call;
        functions[count] = function;
        count += !is_repeat;
    }
    return call_stacks_find(snapshot->names, snapshot_allocator_name(stack->record.allocator),
                            calls, count);
}

/* Where the bytes are, callers matter most. The bins of these sites keep their keys. */
static void settle_large_sites(struct mergers mergers)
{
    uint64_t total = 0;
    for (size_t index = 0; index < mergers.count; index++)
        total += mergers.items[index].amount.bytes;
    for (size_t index = 0; index < mergers.count; index++) {
        const struct merger *merger = &mergers.items[index];
        for (size_t at = 0; at < merger->count; at++)
            merger->first[at].is_settled |= merger->amount.bytes > total / LARGE_SITES_MOST;
    }
}

/* Looks at fewer and fewer calls until the sites are few enough to list. */
static struct mergers merge_by_site(struct snapshot *snapshot, struct bins *bins, size_t most)
{
    for (size_t depth = SNAPSHOT_FRAMES_MOST;; depth = size_min(depth / 2, 4 * LEAST_SITE_DEPTH)) {
        for (size_t index = 0; index < bins->count; index++) {
            struct bin *bin = &bins->items[index];
            if (bin->number < SIZE_BINS)
                bin->key = bin->number;
            else if (!bin->is_settled)
                bin->key = SIZE_BINS + site_of(snapshot, bin->number - SIZE_BINS, depth)->number;
        }
        struct mergers mergers = merge_bins(bins);
        if (mergers.count <= most || depth <= LEAST_SITE_DEPTH)
            return mergers;
        if (depth == SNAPSHOT_FRAMES_MOST)
            settle_large_sites(mergers);
        free(mergers.items);
    }
}

static unsigned top_bit(uint64_t size)
{
    return 63 - (unsigned)__builtin_clzll(size);
}

struct size_range group_size_range(uint64_t size)
{
    if (size < EXACT_SIZES)
        return (struct size_range){ size, size };
    uint64_t least = UINT64_C(1) << top_bit(size);
    return (struct size_range){ least, least + (least - 1) };
}

static size_t bin_of(const struct snapshot *snapshot, uint32_t block)
{
    uint64_t size = snapshot->sizes[block];
    if (snapshot->stack_numbers[block])
        return SIZE_BINS + snapshot->stack_numbers[block];
    return size < EXACT_SIZES ? size : EXACT_SIZES + top_bit(size);
}

struct censuses {
    struct census present;  /* of the blocks in the heap */
    struct census all;      /* with the reclaimed leaks */
    struct census reported; /* with the estimates that a leak report makes */
};

static struct censuses censuses_take(const struct snapshot *snapshot)
{
    struct snapshot present = *snapshot;
    present.reclaimed.count = 0;
    struct censuses censuses = { census_take(&present, NULL), census_take(snapshot, NULL),
                                 census_take(snapshot, NULL) };
    census_share_out(&censuses.reported, snapshot);
    return censuses;
}

static struct amount reclaimed_from(const struct censuses *censuses, size_t stack,
                                    enum node_kind kind)
{
    struct amount all = censuses->all.stacks[stack][kind].counted;
    struct amount present = censuses->present.stacks[stack][kind].counted;
    return (struct amount){ all.blocks - present.blocks, all.bytes - present.bytes };
}

static struct bins fill_bins(const struct snapshot *snapshot, const struct censuses *censuses,
                             enum node_kind kind)
{
    struct amount by_size[SIZE_BINS] = { [RECLAIMED_BIN] = reclaimed_from(censuses, 0, kind) };
    for (uint32_t block = 0; block < snapshot->block_count; block++) {
        if (snapshot->kinds[block] == kind && !snapshot->stack_numbers[block])
            amount_add(&by_size[bin_of(snapshot, block)],
                       (struct amount){ 1, snapshot->sizes[block] });
    }
    struct bins bins = { 0 };
    for (size_t number = 0; number < SIZE_BINS; number++) {
        struct amount amount = by_size[number];
        if (amount.blocks)
            ARRAY_APPEND(&bins, (struct bin){ number, .amount = amount,
                                              number == RECLAIMED_BIN ? amount.blocks : 0 });
    }
    for (size_t stack = 1; stack < snapshot->stacks.count; stack++) {
        struct amount amount = censuses->reported.stacks[stack][kind].counted;
        if (amount.blocks)
            ARRAY_APPEND(&bins, (struct bin){ SIZE_BINS + stack, .amount = amount,
                                              reclaimed_from(censuses, stack, kind).blocks });
    }
    return bins;
}

struct groups groups_of_blocks(struct snapshot *snapshot)
{
    struct censuses censuses = censuses_take(snapshot);
    struct groups groups = { .of_block = array_new(snapshot->block_count, sizeof(uint16_t)) };
    uint16_t *group_of_bin = array_new(SIZE_BINS + snapshot->stacks.count, sizeof *group_of_bin);
    for (enum node_kind kind = 0; kind < NODE_KIND_COUNT; kind++) {
        struct bins bins = fill_bins(snapshot, &censuses, kind);
        add_groups(&groups, kind, merge_by_site(snapshot, &bins, most_groups(kind)), group_of_bin);
        free(bins.items);
        for (uint32_t block = 0; block < snapshot->block_count; block++) {
            if (snapshot->kinds[block] == kind)
                groups.of_block[block] = group_of_bin[bin_of(snapshot, block)];
        }
    }
    free(group_of_bin);
    free(censuses.present.stacks);
    free(censuses.all.stacks);
    free(censuses.reported.stacks);
    return groups;
}

void groups_add_roots(struct groups *groups, const struct snapshot *snapshot,
                      const struct amount *held)
{
    json_t *keys = must_have(json_object());
    struct bins bins = { 0 };
    for (uint32_t root = 0; root < snapshot->root_count; root++) {
        char *name = snapshot_root_name(snapshot, &snapshot->roots[root]);
        if (!json_object_get(keys, name))
            json_object_set_new_nocheck(keys, name, json_integer(root));
        size_t key = (size_t)json_integer_value(json_object_get(keys, name));
        ARRAY_APPEND(&bins, (struct bin){ root, key, .amount = held[root] });
        free(name);
    }
    groups->of_root = array_new(snapshot->root_count, sizeof *groups->of_root);
    add_groups(groups, GROUP_OF_ROOTS, merge_bins(&bins), groups->of_root);
    free(bins.items);
    json_decref(keys);
}

void groups_free(struct groups *groups)
{
    for (size_t index = 0; index < groups->count; index++)
        free(groups->items[index].members.items);
    free(groups->items);
    free(groups->of_block);
    free(groups->of_root);
}
