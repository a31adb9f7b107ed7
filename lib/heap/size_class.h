/* The classes of small blocks. A class is a slot size and a kind, and says whether a pointer one
 * past the end of a block can fall in the next slot:
 *
 *   0          no blocks
 *   1 to 31    malloc's, under 1 KiB, with a spare byte, so it cannot
 *   33 to 63   malloc's, for requests that fill their slot exactly, so it can: these are "tight"
 *   from 64    64 for each kind of besom.h. From 1 KiB they have a spare byte, and serve
 *              malloc too.
 *   from 256   the same for each shape. Only central.h and thread_heap.h take these numbers.
 */
#ifndef BESOM_HEAP_SIZE_CLASS_H
#define BESOM_HEAP_SIZE_CLASS_H

#include "heap/shape.h"

#include <besom.h>

enum {
    GRANULE_BYTES = 16,
    SPARE_BYTE_FROM = 1024,
    /* Requests below this are small. */
    SMALL_LIMIT = 16384,

    FIRST_TIGHT_CLASS = 32,
    TIGHT_CLASS_COUNT = 32,
    FIRST_KIND_CLASS = FIRST_TIGHT_CLASS + TIGHT_CLASS_COUNT,
    PLAIN_CLASS_COUNT = FIRST_KIND_CLASS + CLASSES_PER_KIND,
    SIZE_CLASS_COUNT = FIRST_KIND_CLASS + 3 * CLASSES_PER_KIND,
};

/* Who asks for a block, which decides its kind and its classes. */
enum family {
    FAMILY_PLAIN = BESOM_PLAIN,
    FAMILY_TRACKED = BESOM_TRACKED,
    FAMILY_DATA = BESOM_DATA,
    FAMILY_MALLOC,
    FAMILY_SHAPED, /* plus the number of the shape */
};

/* 0 for a number that is no class. */
extern const uint16_t size_class_bytes[SIZE_CLASS_COUNT];

/* Both are all zero until size_classes_init. Any thread reads them; a stale class is as good. */
extern uint8_t size_class_by_granules[SMALL_LIMIT / GRANULE_BYTES + 1];
extern uint8_t size_class_by_malloc_size[SMALL_LIMIT];

/* Without `malloc_has_own`, malloc shares the plain classes of besom.h at every size. */
void size_classes_init(bool malloc_has_own);

/* From now on, the requests of this tight class go to one with a spare byte. */
void size_class_pad(unsigned size_class);

/* 0 for none. */
static inline unsigned family_shape(unsigned family)
{
    return family > FAMILY_SHAPED ? family - FAMILY_SHAPED : 0;
}

static inline enum besom_kind family_kind(enum family family)
{
    if (family_shape(family))
        return shape_kind(shapes[family_shape(family)]);
    return family == FAMILY_MALLOC ? BESOM_PLAIN : (enum besom_kind)family;
}

static ALWAYS_INLINE size_t size_class_of(enum family family, size_t request)
{
    if (family == FAMILY_MALLOC)
        return LOAD_RELAXED(size_class_by_malloc_size[request]);
    size_t bytes = request + (request >= SPARE_BYTE_FROM);
    return FIRST_KIND_CLASS + (size_t)family * CLASSES_PER_KIND +
           size_class_by_granules[(bytes + GRANULE_BYTES - 1) / GRANULE_BYTES];
}

/* The smallest class that fits and whose slots are all aligned, or 0 if the block must be large. */
unsigned size_class_aligned(enum family family, size_t request, size_t alignment);

static inline enum besom_kind size_class_kind(size_t size_class)
{
    return size_class < PLAIN_CLASS_COUNT
               ? BESOM_PLAIN
               : (enum besom_kind)((size_class - FIRST_KIND_CLASS) / CLASSES_PER_KIND);
}

static inline bool size_class_is_tight(size_t size_class)
{
    return size_class - FIRST_TIGHT_CLASS < TIGHT_CLASS_COUNT;
}

static inline size_t size_class_usable_bytes(size_t size_class)
{
    size_t bytes = size_class_bytes[size_class];
    return bytes - (size_class < FIRST_TIGHT_CLASS || bytes >= SPARE_BYTE_FROM);
}

#endif
