#include "presets.h"

#include "blocks.h"
#include "tracing.h"

#include <stddef.h>

enum { RANDOM_TARGETS_MOST = 2 };

/* Starts again with the blocks from `first` to `last`. The old ones come first, to be aged. */
static void start_heap(int first, int last, bool (*is_old)(int id))
{
    blocks_clear();
    for (int id = first; id <= last; id++)
        if (is_old(id))
            block_allocate(id);
    tracing_age_all();
    for (int id = first; id <= last; id++) {
        if (!is_old(id))
            block_allocate(id);
        block_announce(id);
    }
}

static bool is_0_3_or_7(int id)
{
    return id == 0 || id == 3 || id == 7;
}

/* Two cycles, each held by an old block, of which only one is a root; and two blocks alone. */
void preset_eight(void)
{
    start_heap(0, 7, is_0_3_or_7);
    block_link(0, 1);
    block_link(1, 2);
    block_link(2, 1);
    block_link(3, 4);
    block_link(4, 5);
    block_link(5, 4);
    block_set_root(0, true);
}

static bool never(int id)
{
    (void)id;
    return false;
}

/* A tree that has just lost a branch. */
void preset_four(void)
{
    start_heap(1, 4, never);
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

static bool is_divisible_by_3(int id)
{
    return id % 3 == 0;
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
    start_heap(0, count - 1, is_divisible_by_3);
    for (int id = 0; id < count; id++)
        link_at_random(&state, id, count);
    block_set_root(0, true);
}
