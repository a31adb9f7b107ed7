/* One workload, many heaps. Build with one of:
 *   (nothing)   malloc and free; pick the allocator with LD_PRELOAD
 *   -DLEAK      malloc, never free; only a preloaded collector keeps it small
 *   -DBOEHM     link -lgc
 *   -DBESOM     link -lbesom; tracked blocks, stores through the write
 * barrier */
#ifndef WORKLOAD_HEAP_H
#define WORKLOAD_HEAP_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#if defined(BESOM)
#include <besom.h>
#define NEW(size) besom_alloc_tracked(size)
#define STORE(slot, value) BESOM_WRITE(slot, value)
#elif defined(BOEHM)
#define GC_THREADS
#include <gc.h>
#define NEW(size) GC_MALLOC(size)
#define HEAP_START()             \
    do {                         \
        GC_INIT();               \
        GC_start_mark_threads(); \
    } while (0)
#else
#define NEW(size) malloc(size)
#endif

#if defined(BESOM) || defined(BOEHM) || defined(LEAK)
#define MUST_FREE 0
#else
#define MUST_FREE 1
#endif

#ifndef STORE
#define STORE(slot, value) ((slot) = (value))
#endif
#ifndef HEAP_START
#define HEAP_START() ((void)0)
#endif

static inline uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

static inline uint64_t next_random(uint64_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    return *state;
}

#endif
