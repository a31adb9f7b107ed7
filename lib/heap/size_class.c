#include "heap/size_class.h"

#include <string.h>

/* Every granule up to 256, which besom.h inlines; then eight classes to a doubling; and from 4 KiB
 * the sizes that divide a span with little left over. */
#define SIZES_UNDER_1_KIB                                                                       \
    0, 16, 32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 208, 224, 240, 256, 288, 320, 352, \
        384, 416, 448, 480, 512, 576, 640, 704, 768, 832, 896, 960
#define SIZES_OF_A_KIND                                                                        \
    SIZES_UNDER_1_KIB, 1024, 1152, 1280, 1408, 1536, 1664, 1792, 1920, 2048, 2304, 2560, 2816, \
        3072, 3392, 3584, 4096, 4368, 4672, 4992, 5440, 5952, 6528, 7232, 8192, 9344, 10880,   \
        13056, 16384, 0, 0, 0, 0

const uint16_t size_class_bytes[SIZE_CLASS_COUNT] = {
    SIZES_UNDER_1_KIB, SIZES_UNDER_1_KIB, SIZES_OF_A_KIND, SIZES_OF_A_KIND, SIZES_OF_A_KIND,
};

uint8_t size_class_by_granules[SMALL_LIMIT / GRANULE_BYTES + 1];
uint8_t size_class_by_malloc_size[SMALL_LIMIT];

/* Gives the class to the requests from `first` that it has room for, and returns the next. */
static size_t give_malloc(size_t size_class, size_t first)
{
    size_t end = size_class_usable_bytes(size_class) + 1;
    memset(size_class_by_malloc_size + first, (int)size_class, end - first);
    return end;
}

void size_classes_init(bool malloc_has_own)
{
    size_t granules = 0;
    for (size_t index = 1, request = 0; request < SMALL_LIMIT; index++) {
        size_t end = size_class_bytes[FIRST_KIND_CLASS + index] / GRANULE_BYTES + 1;
        memset(size_class_by_granules + granules, (int)index, end - granules);
        granules = end;
        if (malloc_has_own && index < TIGHT_CLASS_COUNT)
            request = give_malloc(FIRST_TIGHT_CLASS + index, give_malloc(index, request));
        else
            request = give_malloc(FIRST_KIND_CLASS + index, request);
    }
}

void size_class_pad(unsigned size_class)
{
    uint8_t *entry = &size_class_by_malloc_size[size_class_bytes[size_class]];
    if (*entry == size_class)
        STORE_RELAXED(*entry, entry[1]);
}

unsigned size_class_aligned(enum family family, size_t request, size_t alignment)
{
    if (request >= SMALL_LIMIT || alignment > SMALL_LIMIT)
        return 0;
    unsigned shape = family_shape(family);
    if (shape)
        family = (enum family)family_kind(family);
    size_t size_class = size_class_of(family, request);
    while (size_class_bytes[size_class] & (alignment - 1))
        size_class = size_class_of(family, align_up(size_class_bytes[size_class], alignment) - 1);
    return (unsigned)size_class + shape * SHAPE_CLASS_STEP;
}
