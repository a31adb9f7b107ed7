/* The malloc family, with glibc's semantics. */
#include "alloc/allocate.h"
#include "alloc/free.h"
#include "glibc/glibc.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

/* The processor then fetches a fast path in as few lines as it can. */
#define HOT __attribute__((aligned(64)))

EXPORT void free_sized(void *block, size_t size);
EXPORT void free_aligned_sized(void *block, size_t alignment, size_t size);

EXPORT HOT void *malloc(size_t size)
{
    return allocate_plain(ALLOCATOR_MALLOC, size);
}

EXPORT HOT void free(void *block)
{
    free_block(block);
}

void free_sized(void *block, size_t size)
{
    (void)size;
    free_block(block);
}

void free_aligned_sized(void *block, size_t alignment, size_t size)
{
    (void)alignment;
    free_sized(block, size);
}

/* No allocation of SIZE_MAX succeeds. */
static size_t product(size_t count, size_t size)
{
    size_t total;
    return __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total;
}

EXPORT HOT void *calloc(size_t count, size_t size)
{
    return allocate_kind_for(ALLOCATOR_CALLOC, BESOM_PLAIN, product(count, size));
}

static ALWAYS_INLINE void *resize(enum snapshot_allocator allocator, void *block, size_t size)
{
    if (!block)
        return allocate_plain(allocator, size);
    if (size)
        return reallocate(block, size, allocator);
    free_block(block);
    return NULL;
}

EXPORT HOT void *realloc(void *block, size_t size)
{
    return resize(ALLOCATOR_REALLOC, block, size);
}

EXPORT void *reallocarray(void *block, size_t count, size_t size)
{
    return resize(ALLOCATOR_REALLOCARRAY, block, product(count, size));
}

/* glibc rounds an alignment up to a power of two. */
static void *allocate_aligned(enum snapshot_allocator allocator, size_t alignment, size_t size)
{
    if (alignment <= GRANULE_BYTES)
        return allocate_plain(allocator, size);
    if (alignment > SIZE_MAX / 2 + 1) {
        errno = EINVAL;
        return NULL;
    }
    return allocate_slowly_for(allocator, size, BESOM_PLAIN,
                               (size_t)2 << (63 - __builtin_clzl(alignment - 1)), false);
}

EXPORT void *memalign(size_t alignment, size_t size)
{
    return allocate_aligned(ALLOCATOR_MEMALIGN, alignment, size);
}

/* Before glibc 2.38 it was memalign by another name. */
EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    if (UNLIKELY(!alignment || alignment & (alignment - 1)) && glibc_is_at_least("2.38")) {
        errno = EINVAL;
        return NULL;
    }
    return allocate_aligned(ALLOCATOR_ALIGNED_ALLOC, alignment, size);
}

EXPORT int posix_memalign(void **result, size_t alignment, size_t size)
{
    if (alignment < sizeof(void *) || (alignment & (alignment - 1)))
        return EINVAL;
    void *block = allocate_aligned(ALLOCATOR_POSIX_MEMALIGN, alignment, size);
    if (!block)
        return ENOMEM;
    *result = block;
    return 0;
}

EXPORT void *valloc(size_t size)
{
    return allocate_aligned(ALLOCATOR_VALLOC, PAGE_BYTES, size);
}

EXPORT void *pvalloc(size_t size)
{
    return allocate_aligned(ALLOCATOR_PVALLOC, PAGE_BYTES,
                            size < BLOCK_BYTES_LIMIT ? align_up(size, PAGE_BYTES) : size);
}

EXPORT size_t malloc_usable_size(void *pointer)
{
    struct block block;
    return block_find((uintptr_t)pointer, &block) ? block_usable_size(&block) : 0;
}

/* Programs that wrap malloc themselves reach the real one by these names. */
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wunknown-warning-option"
#pragma GCC diagnostic ignored "-Wmissing-attributes"
#define ALIAS(name, original) \
    EXPORT extern __typeof__(original)(name) __attribute__((alias(#original)))
ALIAS(cfree, free);
ALIAS(__libc_free, free);
ALIAS(__libc_malloc, malloc);
ALIAS(__libc_calloc, calloc);
ALIAS(__libc_realloc, realloc);
ALIAS(__libc_memalign, memalign);
ALIAS(__libc_valloc, valloc);
ALIAS(__libc_pvalloc, pvalloc);
