#include "heap/size_class.h"

/* Every granule up to 256, which besom.h inlines; then eight classes to a doubling; and from 4 KiB
 * the sizes that divide a span with little left over. */
const uint16_t size_class_bytes[SIZE_CLASS_COUNT] = {
    0,    16,   32,   48,   64,   80,   96,   112,  128,  144,  160,  176,  192,   208,   224,
    240,  256,  288,  320,  352,  384,  416,  448,  480,  512,  576,  640,  704,   768,   832,
    896,  960,  1024, 1152, 1280, 1408, 1536, 1664, 1792, 1920, 2048, 2304, 2560,  2816,  3072,
    3392, 3584, 4096, 4368, 4672, 4992, 5440, 5952, 6528, 7232, 8192, 9344, 10880, 13056, 16384,
};

uint8_t size_class_by_granules[SMALL_LIMIT / GRANULE_BYTES + 1];

void size_classes_init(void)
{
    uint8_t size_class = 1;
    for (size_t granules = 0; granules < COUNT_OF(size_class_by_granules); granules++) {
        if (size_class_bytes[size_class] < granules * GRANULE_BYTES)
            size_class++;
        size_class_by_granules[granules] = size_class;
    }
}

unsigned size_class_aligned(size_t request, size_t alignment)
{
    if (request >= SMALL_LIMIT || alignment > SMALL_LIMIT)
        return 0;
    unsigned size_class = size_class_of(request);
    while (size_class_bytes[size_class] & (alignment - 1))
        size_class++;
    return size_class;
}
