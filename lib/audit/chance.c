#include "audit/chance.h"

#include "arch/candidates.h"
#include "leaks/labels.h"

#include <string.h>

#define WINDOW_BYTES ((double)((uint64_t)1 << window_shift(heap.small_start)))

/* Hits that are less likely than this are no accident. */
#define CHANCE_LEAST 5e-4

enum { ORIGIN_COUNT = 1 << ORIGIN_BITS };

static struct {
    size_t target_bytes;
    size_t strays[ORIGIN_COUNT], hits[ORIGIN_COUNT];
} tally;

unsigned chance_origin_of(const struct block *source)
{
    return source ? 1 + label_read(source).site % (ORIGIN_COUNT - 1) : 0;
}

void chance_reset(void)
{
    memset(&tally, 0, sizeof tally);
}

void chance_add_stray(unsigned origin)
{
    tally.strays[origin]++;
}

void chance_add_target(size_t bytes)
{
    tally.target_bytes += bytes;
}

void chance_add_hit(unsigned origin)
{
    tally.hits[origin]++;
}

/* With a mean of m, k hits or more have a chance of at most m^k / k!. */
bool chance_explains_hits(unsigned origin)
{
    double mean = (double)(tally.strays[origin] + 1) * (double)tally.target_bytes / WINDOW_BYTES;
    double chance = 1;
    for (size_t count = 1; count <= tally.hits[origin] && chance >= CHANCE_LEAST; count++)
        chance *= mean / (double)count;
    return chance >= CHANCE_LEAST;
}
