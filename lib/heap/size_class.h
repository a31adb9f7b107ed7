/* The sizes of small blocks. Class 0 has no blocks. */
#ifndef BESOM_HEAP_SIZE_CLASS_H
#define BESOM_HEAP_SIZE_CLASS_H

#include "base/compiler.h"

enum {
    GRANULE_BYTES = 16,
    SIZE_CLASS_COUNT = 64,
    /* A request of this size or more gets a spare byte, so that a pointer one past its end still
     * points into it. */
    SPARE_BYTE_FROM = 1024,
    /* Requests below this are small. */
    SMALL_LIMIT = 16384,
};

extern const uint16_t size_class_bytes[SIZE_CLASS_COUNT];

/* All zero until size_classes_init. */
extern uint8_t size_class_by_granules[SMALL_LIMIT / GRANULE_BYTES + 1];

void size_classes_init(void);

static inline unsigned size_class_of(size_t request)
{
    size_t bytes = request + (request >= SPARE_BYTE_FROM);
    return size_class_by_granules[(bytes + GRANULE_BYTES - 1) / GRANULE_BYTES];
}

/* The smallest class that fits and whose slots are all aligned, or 0 if the block must be large. */
unsigned size_class_aligned(size_t request, size_t alignment);

static inline size_t usable_size_of(size_t slot_size)
{
    return slot_size - (slot_size >= SPARE_BYTE_FROM);
}

#endif
