/* The malloc family, with glibc's semantics. */
#include "runtime/allocate.h"
#include "runtime/free.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

EXPORT void free_sized(void *block, size_t size);
EXPORT void free_aligned_sized(void *block, size_t alignment, size_t size);

EXPORT void *malloc(size_t size)
{
    return allocate_plain(size);
}

EXPORT void free(void *block)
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

EXPORT void *calloc(size_t count, size_t size)
{
    return allocate_kind(BESOM_PLAIN, product(count, size));
}

EXPORT void *realloc(void *block, size_t size)
{
    if (!block)
        return allocate_plain(size);
    if (size)
        return reallocate(block, size);
    free_block(block);
    return NULL;
}

EXPORT void *reallocarray(void *block, size_t count, size_t size)
{
    return realloc(block, product(count, size));
}

/* glibc rounds an alignment up to a power of two. */
EXPORT void *memalign(size_t alignment, size_t size)
{
    if (alignment <= GRANULE_BYTES)
        return allocate_plain(size);
    if (alignment > SIZE_MAX / 2 + 1) {
        errno = EINVAL;
        return NULL;
    }
    return allocate_slowly(size, BESOM_PLAIN, (size_t)2 << (63 - __builtin_clzl(alignment - 1)),
                           false);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    return memalign(alignment, size);
}

EXPORT int posix_memalign(void **result, size_t alignment, size_t size)
{
    if (alignment < sizeof(void *) || (alignment & (alignment - 1)))
        return EINVAL;
    void *block = memalign(alignment, size);
    if (!block)
        return ENOMEM;
    *result = block;
    return 0;
}

EXPORT void *valloc(size_t size)
{
    return memalign(PAGE_BYTES, size);
}

EXPORT void *pvalloc(size_t size)
{
    return valloc(size < BLOCK_BYTES_LIMIT ? align_up(size, PAGE_BYTES) : size);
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
