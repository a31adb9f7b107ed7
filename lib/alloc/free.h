/* free: the fast path, and the slow one behind it. */
#ifndef BESOM_ALLOC_FREE_H
#define BESOM_ALLOC_FREE_H

#include "alloc/observer.h"
#include "alloc/thread.h"

void free_init(void);

/* The first goes to the second, by way of the observer if there is one. */
void free_slowly(void *pointer);
void free_with_care(void *pointer);

/* The block that starts at the pointer. If there is none it aborts, naming `call` and the
 * address. */
struct block block_or_abort(const void *pointer, const char *call);

size_t block_usable_size(const struct block *block);

/* The class of a plain small block that needs no special care, or 0 for any other address. */
static ALWAYS_INLINE size_t ordinary_class_of(const void *pointer)
{
    size_t offset = (uintptr_t)pointer - heap.small_start;
    if (UNLIKELY(offset >= LOAD_RELAXED(heap.small_extent)))
        return 0;
    struct free_check check = heap.free_checks[offset >> SPAN_SHIFT];
    /* The product's low half is below the reciprocal exactly at the multiples of the slot size. */
    if (UNLIKELY((uint16_t)offset * check.reciprocal >= check.reciprocal))
        return 0;
    /* Keeps that test a branch: as a conditional move it would delay the class behind a
     * multiply. */
    compiler_fence();
    return check.size_class;
}

/* Class 0 has a cache with no room, as does every class when freed blocks are not to be cached. */
static ALWAYS_INLINE void free_block(void *pointer)
{
    struct free_cache *cache = &thread_fast_heap()->caches[ordinary_class_of(pointer)];
    if (LIKELY(cache_has_room(cache) && *cache->top != pointer))
        cache_push(cache, pointer);
    else if (pointer)
        free_slowly(pointer);
}

#endif
