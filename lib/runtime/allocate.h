/* Allocation: the fast paths, and the slow one behind them. */
#ifndef BESOM_RUNTIME_ALLOCATE_H
#define BESOM_RUNTIME_ALLOCATE_H

#include "arch/call_on_stack.h"
#include "runtime/thread.h"

/* The alignment is a power of two. NULL with ENOMEM on failure; errno is otherwise kept. */
void *allocate_after_spill(size_t size, uintptr_t kind, size_t alignment, uintptr_t zeroed,
                           uintptr_t spill);

static ALWAYS_INLINE void *allocate_slowly(size_t size, enum besom_kind kind, size_t alignment,
                                           bool zeroed)
{
    return call_with_spill(size, kind, alignment, zeroed, allocate_after_spill);
}

/* A plain block that need not be zero. A block just freed comes first, because it is in the
 * cache. */
static ALWAYS_INLINE void *allocate_plain(size_t size)
{
    if (LIKELY(size < SMALL_LIMIT)) {
        struct thread_heap *local = thread_fast_heap();
        size_t size_class = size_class_of(size);
        if (LIKELY(local->caches[size_class].count))
            return cache_pop(&local->caches[size_class]);
        if (LIKELY(run_has_room(&local->inlined.runs[BESOM_PLAIN][size_class])))
            return run_take(&local->inlined.runs[BESOM_PLAIN][size_class],
                            size_class_bytes[size_class]);
    }
    return allocate_slowly(size, BESOM_PLAIN, GRANULE_BYTES, false);
}

/* A block of any kind, zeroed unless it is data. */
static ALWAYS_INLINE void *allocate_kind(enum besom_kind kind, size_t size)
{
    if (LIKELY(size < SMALL_LIMIT)) {
        struct thread_heap *local = thread_fast_heap();
        size_t size_class = size_class_of(size);
        if (kind == BESOM_PLAIN && local->caches[size_class].count)
            return __builtin_memset(cache_pop(&local->caches[size_class]), 0,
                                    size_class_bytes[size_class]);
        if (LIKELY(run_has_room(&local->inlined.runs[kind][size_class])))
            return run_take(&local->inlined.runs[kind][size_class], size_class_bytes[size_class]);
    }
    return allocate_slowly(size, kind, GRANULE_BYTES, kind != BESOM_DATA);
}

/* realloc, of a block that is not NULL to a size that is not 0. */
void *reallocate(void *block, size_t size);

#endif
