/* besom.h's layouts, each of which is a shape. */
#include "alloc/allocate.h"
#include "os/metadata.h"
#include "process/process.h"

#include <errno.h>

#define LAYOUT_BYTES_MOST (16 * MIB)

static bool is_valid(size_t size, const size_t *offsets, size_t count)
{
    if (!size || size > LAYOUT_BYTES_MOST || (count && (!offsets || size % sizeof(void *))))
        return false;
    for (size_t i = 0; i < count; i++)
        if (offsets[i] >= size || offsets[i] % sizeof(void *))
            return false;
    return true;
}

static const struct shape *create(size_t size, const size_t *offsets, size_t count)
{
    size_t bits_size = size / 64 + sizeof(uint64_t);
    uint64_t *bits = metadata_allocate(bits_size);
    if (!bits)
        return NULL;
    for (size_t i = 0; i < count; i++)
        bits[offsets[i] / sizeof(void *) / 64] |= (uint64_t)1 << offsets[i] / sizeof(void *) % 64;
    const struct shape *shape = shape_create(
        &(struct shape){ .scan = SCAN_SHAPE,
                         .layout = { bits, count ? size / sizeof(void *) : 0, SIZE_MAX, 0 },
                         .tag = size });
    metadata_free(bits, bits_size);
    return shape;
}

const besom_layout *besom_layout_new(size_t size, const size_t *offsets, size_t count)
{
    if (!is_valid(size, offsets, count)) {
        errno = EINVAL;
        return NULL;
    }
    process_start();
    const struct shape *shape = create(size, offsets, count);
    if (!shape)
        errno = ENOMEM;
    return (const besom_layout *)shape;
}

void *besom_alloc_layout(const besom_layout *layout, size_t count)
{
    const struct shape *shape = (const struct shape *)layout;
    size_t size;
    if (UNLIKELY(!shape || __builtin_mul_overflow(shape->tag, count, &size))) {
        errno = shape ? ENOMEM : EINVAL;
        return NULL;
    }
    void *block = size < SMALL_LIMIT
                      ? thread_heap_take_shaped(thread_fast_heap(), shape->number, size)
                      : NULL;
    return LIKELY(block)
               ? block
               : call_with_spill(size,
                                 kind_of_shape(shape) | ALLOCATOR_BESOM_ALLOC << ALLOCATOR_SHIFT,
                                 GRANULE_BYTES, true, allocate_after_spill);
}
