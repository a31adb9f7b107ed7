/* Allocation: the fast paths, and the slow one behind them. */
#ifndef BESOM_ALLOC_ALLOCATE_H
#define BESOM_ALLOC_ALLOCATE_H

#include "alloc/observer.h"
#include "alloc/thread.h"
#include "arch/call_on_stack.h"

/* The alignment is a power of two. NULL with ENOMEM on failure; errno is otherwise kept. */
void *allocate_after_spill(size_t size, uintptr_t kind_and_allocator, size_t alignment,
                           uintptr_t zeroed, uintptr_t spill);

/* With FAMILY_SHAPED for the kind, the shape's number lies above all 32 bits of the allocator. */
enum { ALLOCATOR_SHIFT = 8, SHAPE_SHIFT = 40 };

/* `allocator` names the function that the program called, for leak reports. */
static ALWAYS_INLINE void *allocate_slowly_for(enum snapshot_allocator allocator, size_t size,
                                               enum besom_kind kind, size_t alignment, bool zeroed)
{
    return call_with_spill(size, kind | allocator << ALLOCATOR_SHIFT, alignment, zeroed,
                           allocate_after_spill);
}

static ALWAYS_INLINE void *allocate_slowly(size_t size, enum besom_kind kind, size_t alignment,
                                           bool zeroed)
{
    return allocate_slowly_for(ALLOCATOR_BESOM_ALLOC, size, kind, alignment, zeroed);
}

static inline uintptr_t kind_of_shape(const struct shape *shape)
{
    return FAMILY_SHAPED | (uintptr_t)shape->number << SHAPE_SHIFT;
}

/* Plain blocks of the malloc family have classes of their own. */
static ALWAYS_INLINE enum family family_for(enum snapshot_allocator allocator, enum besom_kind kind)
{
    return allocator != ALLOCATOR_BESOM_ALLOC && kind == BESOM_PLAIN ? FAMILY_MALLOC
                                                                     : (enum family)kind;
}

/* From the arguments of allocate_after_spill. */
static inline struct request request_of(size_t size, uintptr_t kind_and_allocator, size_t alignment,
                                        bool zeroed, uintptr_t spill)
{
    enum snapshot_allocator allocator =
        (enum snapshot_allocator)(kind_and_allocator >> ALLOCATOR_SHIFT);
    enum family family = family_for(allocator, (enum besom_kind)(uint8_t)kind_and_allocator);
    family += (unsigned)(kind_and_allocator >> SHAPE_SHIFT);
    return (struct request){ size, alignment, family, allocator, zeroed, 0, spill };
}

/* Takes a block from the source, collecting if it has none. The usual source is the second. */
typedef void *block_source(const struct request *request);
void *allocate_block(const struct request *request, block_source *take);
void *take_from_heap(const struct request *request);

/* A plain block that need not be zero. A block just freed comes first, because it is in the
 * cache. */
static ALWAYS_INLINE void *allocate_plain(enum snapshot_allocator allocator, size_t size)
{
    if (LIKELY(size < SMALL_LIMIT)) {
        struct thread_heap *local = thread_fast_heap();
        size_t size_class = size_class_of(family_for(allocator, BESOM_PLAIN), size);
        if (LIKELY(cache_has_block(&local->caches[size_class])))
            return cache_pop(&local->caches[size_class]);
        if (LIKELY(run_has_room(&local->runs[size_class])))
            return run_take(&local->runs[size_class], size_class_bytes[size_class]);
    }
    return allocate_slowly_for(allocator, size, BESOM_PLAIN, GRANULE_BYTES, false);
}

/* A block of any kind, zeroed unless it is data. */
static ALWAYS_INLINE void *allocate_kind_for(enum snapshot_allocator allocator,
                                             enum besom_kind kind, size_t size)
{
    if (LIKELY(size < SMALL_LIMIT)) {
        struct thread_heap *local = thread_fast_heap();
        size_t size_class = size_class_of(family_for(allocator, kind), size);
        if (kind == BESOM_PLAIN && cache_has_block(&local->caches[size_class]))
            return __builtin_memset(cache_pop(&local->caches[size_class]), 0,
                                    size_class_bytes[size_class]);
        if (LIKELY(run_has_room(&local->runs[size_class])))
            return run_take(&local->runs[size_class], size_class_bytes[size_class]);
    }
    return allocate_slowly_for(allocator, size, kind, GRANULE_BYTES, kind != BESOM_DATA);
}

static ALWAYS_INLINE void *allocate_kind(enum besom_kind kind, size_t size)
{
    return allocate_kind_for(ALLOCATOR_BESOM_ALLOC, kind, size);
}

/* realloc, of a block that is not NULL to a size that is not 0. */
void *reallocate(void *block, size_t size, enum snapshot_allocator allocator);

/* Its slow path. */
void *reallocate_block(void *block, size_t size, enum snapshot_allocator allocator, uint32_t site);

#endif
