/* Random numbers that a seed replays. */
#ifndef TESTS_RANDOM_H
#define TESTS_RANDOM_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

struct generator {
    uint64_t state;
};

/* A new seed each time, unless TEST_SEED gives one. It is printed at once, to outlast a crash. */
static inline struct generator generator_seeded(void)
{
    const char *given = getenv("TEST_SEED");
    uint32_t seed = 0;
    if (given)
        seed = (uint32_t)strtoul(given, NULL, 10);
    else if (getrandom(&seed, sizeof seed, 0) != sizeof seed)
        abort();
    fprintf(stderr, "replay with TEST_SEED=%u\n", seed);
    return (struct generator){ seed };
}

/* SplitMix64. */
static inline uint64_t random_word(struct generator *generator)
{
    uint64_t word = generator->state += 0x9e3779b97f4a7c15U;
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9U;
    word = (word ^ word >> 27) * 0x94d049bb133111ebU;
    return word ^ word >> 31;
}

static inline size_t random_below(struct generator *generator, size_t bound)
{
    return (size_t)((unsigned __int128)random_word(generator) * bound >> 64);
}

#endif
