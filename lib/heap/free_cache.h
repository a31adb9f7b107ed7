/* The plain blocks that one thread has freed, by class: the next that it allocates. thread_heap.h
 * has the rule that every step keeps. */
#ifndef BESOM_HEAP_FREE_CACHE_H
#define BESOM_HEAP_FREE_CACHE_H

#include "heap/size_class.h"

/* An array rather than a list through the blocks: free touches no block, and leaves no pointer in
 * one. All three are NULL until it is opened. */
struct free_cache {
    void **top;    /* the newest */
    void **bottom; /* just below the oldest; it holds NULL */
    void **last;   /* the highest that `top` may be */
};

/* A cache grows when the program frees more than fits, needs as much again, and frees again. */
struct cache_growth {
    struct {
        uint32_t spilled; /* blocks, since the last time that it filled after running dry */
        uint8_t doublings;
        bool ran_dry;
    } classes[PLAIN_CLASS_COUNT];
    size_t shares; /* that the doublings have taken */
};

static ALWAYS_INLINE bool cache_has_block(const struct free_cache *cache)
{
    return cache->top > cache->bottom;
}

static ALWAYS_INLINE bool cache_has_room(const struct free_cache *cache)
{
    return cache->top < cache->last;
}

static inline size_t cache_count(const struct free_cache *cache)
{
    return cache_has_block(cache) ? (size_t)(cache->top - cache->bottom) : 0;
}

static ALWAYS_INLINE void *cache_pop(struct free_cache *cache)
{
    void **top = cache->top;
    void *block = *top;
    KEEP_IN_REGISTER(block);
    cache->top = top - 1;
    KEEP_IN_REGISTER(block);
    return block;
}

static ALWAYS_INLINE void cache_push(struct free_cache *cache, void *block)
{
    void **top = cache->top + 1;
    *top = block;
    compiler_fence();
    cache->top = top;
    KEEP_IN_REGISTER(block);
}

/* False if there is no memory. */
bool cache_open(struct free_cache *cache, size_t size_class);

/* `caches` are all of one thread's. */

/* Returns a block that turned out not to be allocated, or NULL. */
void *cache_make_room(struct free_cache *caches, size_t size_class, struct cache_growth *growth);

/* Frees its blocks. */
void cache_empty(struct free_cache *cache);

/* Frees the arrays, and forgets any blocks in them. */
void caches_close(struct free_cache *caches, const struct cache_growth *growth);

#endif
