#include "presets.h"

#include "blocks.h"
#include "tracing.h"

#include <stddef.h>

enum { RANDOM_TARGETS_MOST = 2, TEACHING_BLOCKS = 16, CLUMP_EXTRA_MOST = 3 };

/* Starts again with the blocks from `first` to `last`. The old ones come first, to be aged. */
static void start_heap(int first, int last, const bool is_old[BLOCKS_MOST])
{
    blocks_clear();
    for (int id = first; id <= last; id++)
        if (is_old[id])
            block_allocate(id);
    tracing_age_all();
    for (int id = first; id <= last; id++) {
        if (!is_old[id])
            block_allocate(id);
        block_announce(id);
    }
}

/* Two cycles, each held by an old block, of which only one is a root; and two blocks alone. */
void preset_eight(void)
{
    start_heap(0, 7, (bool[BLOCKS_MOST]){ [0] = true, [3] = true, [7] = true });
    block_link(0, 1);
    block_link(1, 2);
    block_link(2, 1);
    block_link(3, 4);
    block_link(4, 5);
    block_link(5, 4);
    block_set_root(0, true);
}

/* A tree that has just lost a branch. */
void preset_four(void)
{
    start_heap(1, 4, (bool[BLOCKS_MOST]){ false });
    block_set_root(1, true);
    block_link(1, 2);
    block_link(1, 3);
    block_link(2, 4);
    block_unlink(1, 2);
}

static uint32_t mulberry32(uint32_t *state)
{
    uint32_t bits = *state += 0x6d2b79f5;
    bits = (bits ^ bits >> 15) * (bits | 1);
    bits ^= bits + (bits ^ bits >> 7) * (bits | 61);
    return bits ^ bits >> 14;
}

/* From 0 to just below `bound`: the generator's next fraction of 2^32, scaled and rounded down. */
static int random_below(uint32_t *state, int bound)
{
    return (int)((uint64_t)mulberry32(state) * (uint64_t)bound >> 32);
}

static void link_at_random(uint32_t *state, int from, int count)
{
    for (int wanted = random_below(state, RANDOM_TARGETS_MOST + 1); wanted > 0;) {
        int to = random_below(state, count);
        if (to != from && !block_refers_to(from, to)) {
            block_link(from, to);
            wanted--;
        }
    }
}

void preset_random(uint32_t seed, int count)
{
    uint32_t state = seed;
    int drawn =
        RANDOM_BLOCKS_LEAST + random_below(&state, RANDOM_BLOCKS_MOST - RANDOM_BLOCKS_LEAST + 1);
    if (count == 0)
        count = drawn;
    bool is_old[BLOCKS_MOST] = { false };
    for (int id = 0; id < count; id += 3)
        is_old[id] = true;
    start_heap(0, count - 1, is_old);
    for (int id = 0; id < count; id++)
        link_at_random(&state, id, count);
    block_set_root(0, true);
}

/* Each block hangs from an earlier one, and now and then points back to it. */
static void link_tree(uint32_t *state, int count)
{
    for (int id = 1; id < count; id++) {
        int parent = random_below(state, id);
        while (block_is_full(parent))
            parent++;
        block_link(parent, id);
        if (id % 5 == 0)
            block_link(id, parent);
    }
}

/* Garbage comes in clumps, each a chain of consecutive blocks. The sorts take turns. */
enum clump_sort {
    CLUMP_HELD,  /* its first block is old, so a young collection spares it */
    CLUMP_RING,  /* its last block points to its first, so counting spares it */
    CLUMP_LOOSE, /* nothing spares it */
    CLUMP_SORTS,
};

/* Cuts the blocks from `first` up to `end` into clumps. Fills in where each starts, and after those
 * `end`. Returns how many there are. */
static int plan_clumps(uint32_t *state, int first, int end, int starts[BLOCKS_MOST])
{
    int count = 0;
    for (; first < end; count++) {
        starts[count] = first;
        first += 2;
        /* A long clump must leave room for one of each other sort. */
        if (end - first >= CLUMP_EXTRA_MOST + CLUMP_SORTS)
            first += random_below(state, CLUMP_EXTRA_MOST + 1);
    }
    starts[count] = end;
    return count;
}

static void link_clump(enum clump_sort sort, int first, int last)
{
    for (int id = first; id < last; id++)
        block_link(id, id + 1);
    if (sort == CLUMP_RING)
        block_link(last, first);
}

void preset_teaching(uint32_t seed, int count)
{
    uint32_t state = seed;
    if (count == 0)
        count = TEACHING_BLOCKS;
    int live = count == 2 ? 2 : (count + 1) / 2;
    int starts[BLOCKS_MOST];
    int clumps = plan_clumps(&state, live, count, starts);

    bool is_old[BLOCKS_MOST] = { false };
    for (int id = 0; id <= live / 4; id++)
        is_old[id] = true;
    for (int clump = CLUMP_HELD; clump < clumps; clump += CLUMP_SORTS)
        is_old[starts[clump]] = true;
    start_heap(0, count - 1, is_old);

    block_set_root(0, true);
    link_tree(&state, live);
    for (int clump = 0; clump < clumps; clump++)
        link_clump(clump % CLUMP_SORTS, starts[clump], starts[clump + 1] - 1);
}
