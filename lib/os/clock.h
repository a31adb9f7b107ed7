#ifndef BESOM_OS_CLOCK_H
#define BESOM_OS_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MICROSECOND ((uint64_t)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

/* Rounded up. */
static inline uint64_t microseconds(uint64_t duration)
{
    return (duration + MICROSECOND - 1) / MICROSECOND;
}

static inline uint64_t nanoseconds_of(struct timespec time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

/* Monotonic time in nanoseconds, the unit of every duration in the library. */
static inline uint64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return nanoseconds_of(now);
}

/* The same, up to a few milliseconds behind, and much quicker to read. */
static inline uint64_t clock_coarse(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return nanoseconds_of(now);
}

#endif
