/* Fragmentation: a store of fixed size that evicts at random, while the sizes of its new values
 * drift from 32 bytes up to 16 KiB and back. Stragglers of each size stay scattered over memory
 * that the next size would like to have.
 * Usage: shift [LIVE_MIB [PHASES]]. */
#include "workload.h"

enum { SMALLEST = 32, DOUBLINGS = 8, TURNOVERS_IN_PHASE = 2, STEPS_IN_LAP = 64 };

static struct buffer *values;
static size_t count, live_bytes;
static uint64_t seed = FIRST_SEED;
static struct stopwatch watch;

static void evict_one(void)
{
    struct buffer *victim = &values[next_random(&seed) % count];
    live_bytes -= victim->size;
    buffer_release(victim);
    *victim = values[--count];
}

static void run_phase(size_t smallest, size_t budget)
{
    for (size_t stored = 0, step = 0; stored < TURNOVERS_IN_PHASE * budget; step++) {
        uint64_t bits = next_random(&seed);
        size_t size = spread_size(bits, smallest, 1);
        while (live_bytes + size > budget)
            evict_one();
        values[count++] = buffer_new(size, bits);
        live_bytes += size;
        stored += size;
        if (step % STEPS_IN_LAP == 0)
            stopwatch_lap(&watch);
    }
}

int main(int argc, char **argv)
{
    size_t budget = (size_t)argument(argc, argv, 1, 32) << 20;
    long phases = argument(argc, argv, 2, 2 * DOUBLINGS - 1);
    values = calloc(budget / SMALLEST, sizeof *values);
    watch = stopwatch_start();
    for (long phase = 0; phase < phases; phase++) {
        long doublings = DOUBLINGS - labs(DOUBLINGS - phase % (2L * DOUBLINGS));
        run_phase((size_t)SMALLEST << doublings, budget);
    }
    while (count) {
        evict_one();
        if (count % STEPS_IN_LAP == 0)
            stopwatch_lap(&watch);
    }
    stopwatch_print(&watch);
    return 0;
}
