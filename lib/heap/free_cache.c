#include "heap/free_cache.h"

#include "heap/central.h"
#include "heap/shares.h"
#include "os/lock.h"
#include "os/metadata.h"

#include <string.h>

enum {
    BLOCKS_LEAST = 7, /* with a whole share */
    BLOCKS_MOST = 255,
    /* Each pause visits every cached block, and each can keep a span from going back to the OS. */
    DOUBLINGS_MOST = 6,
    GROWN_SHARES_MOST = 1 << DOUBLINGS_MOST,
};

static size_t blocks_in_share(size_t size_class, size_t share)
{
    size_t least = size_max(BLOCKS_LEAST * share / SHARE_BYTES_MOST, 1);
    size_t slot_size = size_class_bytes[size_class];
    return size_max(size_min((uint32_t)share / (uint32_t)slot_size, BLOCKS_MOST), least);
}

static size_t whole_capacity(size_t size_class, unsigned doublings)
{
    return blocks_in_share(size_class, SHARE_BYTES_MOST) << doublings;
}

static size_t array_size(size_t size_class, unsigned doublings)
{
    return (whole_capacity(size_class, doublings) + 1) * sizeof(void *);
}

static size_t grown_shares(size_t size_class, unsigned doublings)
{
    size_t bytes = whole_capacity(size_class, 0) * size_class_bytes[size_class];
    return (((size_t)1 << doublings) - 1) * (align_up(bytes, SHARE_BYTES_MOST) / SHARE_BYTES_MOST);
}

bool cache_open(struct free_cache *cache, size_t size_class)
{
    void **array = metadata_allocate(array_size(size_class, 0));
    cache->bottom = array;
    compiler_fence();
    cache->top = array;
    return array;
}

static void *spill_down_to(struct free_cache *cache, size_t kept)
{
    return cache_count(cache) > kept ? central_free(cache, cache_count(cache) - kept) : NULL;
}

void cache_empty(struct free_cache *cache)
{
    spill_down_to(cache, 0);
}

/* Its blocks must fit. */
static bool resize(struct free_cache *caches, size_t size_class, struct cache_growth *growth,
                   unsigned doublings)
{
    struct free_cache *cache = &caches[size_class];
    unsigned before = growth->classes[size_class].doublings;
    void **old = cache->bottom;
    size_t count = cache_count(cache);
    void **blocks = metadata_allocate(array_size(size_class, doublings));
    if (!blocks)
        return false;
    memcpy((void *)blocks, (void *)old, (count + 1) * sizeof *blocks);
    /* The lock keeps out a pause, and a fork that would leave the size of the array in doubt. */
    lock_take(LOCK_THREAD_HEAPS);
    *cache = (struct free_cache){ blocks + count, blocks,
                                  blocks + whole_capacity(size_class, doublings) };
    growth->classes[size_class].doublings = (uint8_t)doublings;
    growth->shares += grown_shares(size_class, doublings) - grown_shares(size_class, before);
    lock_give(LOCK_THREAD_HEAPS);
    metadata_free((void *)old, array_size(size_class, before));
    return true;
}

static void *shrink(struct free_cache *caches, size_t size_class, struct cache_growth *growth,
                    unsigned doublings)
{
    size_t shares = growth->shares;
    void *invalid = spill_down_to(&caches[size_class], whole_capacity(size_class, doublings) / 2);
    resize(caches, size_class, growth, doublings);
    shares_remove(shares - growth->shares);
    return invalid;
}

static size_t most_grown_but(size_t size_class, const struct cache_growth *growth)
{
    size_t found = 0;
    for (size_t other = 1; other < PLAIN_CLASS_COUNT; other++)
        if (other != size_class &&
            growth->classes[other].doublings > growth->classes[found].doublings)
            found = other;
    return found;
}

/* A class that is no longer busy gives way in time, since only a busy one grows back. */
static void *grow(struct free_cache *caches, size_t size_class, struct cache_growth *growth)
{
    unsigned doublings = growth->classes[size_class].doublings + 1U;
    size_t cost = grown_shares(size_class, doublings) - grown_shares(size_class, doublings - 1);
    if (grown_shares(size_class, doublings) > GROWN_SHARES_MOST)
        return NULL;
    if (growth->shares + cost > GROWN_SHARES_MOST) {
        size_t other = most_grown_but(size_class, growth);
        return growth->classes[other].doublings > doublings
                   ? shrink(caches, other, growth, growth->classes[other].doublings - 1U)
                   : NULL;
    }
    if (shares_add_if_spare(cost) && !resize(caches, size_class, growth, doublings))
        shares_remove(cost);
    return NULL;
}

/* No cache would hold that many, so the program is only giving memory back. */
static bool is_draining(size_t size_class, const struct cache_growth *growth)
{
    return growth->classes[size_class].spilled > BLOCKS_MOST << DOUBLINGS_MOST ||
           growth->classes[size_class].spilled * (size_t)size_class_bytes[size_class] >
               (size_t)SHARE_BYTES_MOST << DOUBLINGS_MOST;
}

static void *adapt(struct free_cache *caches, size_t size_class, struct cache_growth *growth)
{
    typeof(*growth->classes) *history = &growth->classes[size_class];
    bool drains = is_draining(size_class, growth);
    if (!history->ran_dry)
        return drains && history->doublings ? shrink(caches, size_class, growth, 0) : NULL;
    bool was_short = history->spilled && !drains;
    history->ran_dry = false;
    history->spilled = 0;
    return was_short ? grow(caches, size_class, growth) : NULL;
}

void *cache_make_room(struct free_cache *caches, size_t size_class, struct cache_growth *growth)
{
    struct free_cache *cache = &caches[size_class];
    size_t capacity = blocks_in_share(size_class, share_bytes());
    /* An observer's frees come here whether or not it is full. */
    void *invalid = cache_has_room(cache) ? NULL : adapt(caches, size_class, growth);
    capacity <<= growth->classes[size_class].doublings;
    cache->last = cache->bottom + capacity;
    if (invalid || cache_has_room(cache))
        return invalid;
    size_t kept = (capacity - 1) / 2;
    if (!is_draining(size_class, growth))
        growth->classes[size_class].spilled += (uint32_t)(cache_count(cache) - kept);
    return spill_down_to(cache, kept);
}

void caches_close(struct free_cache *caches, const struct cache_growth *growth)
{
    for (size_t size_class = 0; size_class < PLAIN_CLASS_COUNT; size_class++)
        if (caches[size_class].bottom)
            metadata_free((void *)caches[size_class].bottom,
                          array_size(size_class, growth->classes[size_class].doublings));
    shares_remove(growth->shares);
}
