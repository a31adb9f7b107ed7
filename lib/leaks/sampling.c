#include "leaks/sampling.h"

#include "arch/syscall.h"
#include "base/options.h"
#include "os/clock.h"

/* The library does without libm. This many terms leave errors below 1e-9. */
enum { SERIES_TERMS = 12 };

#define LOG_OF_2 0.6931471805599453

THREAD_LOCAL size_t sampling_countdown;
static THREAD_LOCAL uint64_t random_state;

/* SplitMix64. */
static uint64_t next_random(void)
{
    uint64_t bits = random_state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* -log(u), for a uniform u = fraction / 2^halvings with the fraction from 1/2 to 1. */
static double next_exponential(void)
{
    uint64_t bits = next_random() | 1;
    int halvings = __builtin_clzl(bits);
    double fraction = (double)(bits << halvings) * 0x1p-64;
    double ratio = (1 - fraction) / (1 + fraction);
    double sum = 0;
    for (int term = SERIES_TERMS; term >= 0; term--)
        sum = sum * ratio * ratio + 1.0 / (2 * term + 1);
    return halvings * LOG_OF_2 + 2 * ratio * sum;
}

static void draw(void)
{
    double bytes = next_exponential() * (double)options.sample;
    sampling_countdown = bytes < 0x1p62 ? (size_t)bytes + 1 : (size_t)1 << 62;
}

bool sampling_takes(size_t size)
{
    if (!options.sample)
        return true;
    if (!sampling_countdown) {
        random_state = clock_now() ^ (uint64_t)raw_syscall(SYS_gettid) << 40;
        draw();
    }
    if (sampling_passes_over(size))
        return false;
    draw();
    return true;
}

/* 1 - exp(-mean), from the series for a fraction of the mean. */
static double chance_of_any(double mean)
{
    int halvings = 0;
    for (; mean > 0.5; halvings++)
        mean /= 2;
    double chance = 0;
    for (int term = SERIES_TERMS; term > 0; term--)
        chance = mean / term * (1 - chance);
    for (; halvings > 0; halvings--)
        chance *= 2 - chance;
    return chance;
}

double sampling_weight(size_t size)
{
    return options.sample ? 1 / chance_of_any((double)(size + 1) / (double)options.sample) : 1;
}
