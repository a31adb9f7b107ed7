#include "heap/tags.h"

#include "base/options.h"
#include "heap/heap.h"
#include "heap/size_class.h"
#include "os/region.h"

#define PLACE_BYTES MIB
/* A smaller block is seldom hit, and costs little if it is. */
#define SHUNNING_BYTES_LEAST (2 * MIB)
enum { SKIPPED_SIZES_MOST = 32 };

/* Only hints, so any thread reads them. Markers write the ages; a pause writes the rest. */
static struct {
    uint8_t *ages; /* for each place in the large area, the collections that it is shunned for */
    size_t count;
} shunned;

static bool tag_is_common(uintptr_t word)
{
    const uintptr_t nan_exponent = 0x7ff0;
    uintptr_t top_bytes = word >> 48;
    bool fits_a_byte = !(word >> 47 & 1) && (top_bytes <= 0xff || !(top_bytes & 0xff));
    return fits_a_byte || word >> 47 < 16 || (top_bytes & nan_exponent) == nan_exponent;
}

bool tagged_word_keeps(uintptr_t word, const struct large *block)
{
    size_t offset = (word & ADDRESS_MASK) - block->start;
    return options.any_tag || tag_is_common(word) || offset < SMALL_LIMIT ||
           LOAD_RELAXED(block->requested) + PAGE_BYTES - offset <= 2 * PAGE_BYTES ||
           block->size - offset <= PAGE_BYTES;
}

void tags_age_shunned(void)
{
    for (size_t place = 0; place < shunned.count; place++)
        if (shunned.ages[place])
            shunned.ages[place]--;
    /* As far as the area may well grow before the next collection. */
    size_t count = size_min(4 * heap.large_extent + 2 * GIB, region_capacity(REGION_LARGE_BLOCKS)) /
                   PLACE_BYTES;
    shunned.ages = region_start(REGION_SHUNNED_PLACES);
    if (!window_is_tight() && region_commit(REGION_SHUNNED_PLACES, count))
        __atomic_store_n(&shunned.count, count, __ATOMIC_RELEASE);
}

static size_t place_of(uintptr_t address)
{
    return (address - heap.large_start) / PLACE_BYTES;
}

void tags_shun(uintptr_t word)
{
    size_t place = place_of(word & ADDRESS_MASK);
    if (place < shunned.count && tag_is_common(word))
        STORE_RELAXED(shunned.ages[place], 2);
}

uintptr_t tags_skip_shunned(uintptr_t start, size_t size)
{
    size_t count = __atomic_load_n(&shunned.count, __ATOMIC_ACQUIRE);
    uintptr_t clear = start;
    if (size < SHUNNING_BYTES_LEAST || window_is_tight())
        return start;
    for (size_t place = place_of(start); place < count && place <= place_of(clear + size - 1);
         place++) {
        if (LOAD_RELAXED(shunned.ages[place]))
            clear = heap.large_start + (place + 1) * PLACE_BYTES;
        if (clear - start > SKIPPED_SIZES_MOST * size)
            return start;
    }
    return clear;
}
