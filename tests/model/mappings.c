/* Making, resizing, moving and dropping the mappings that are roots. */
#include "mutator.h"

#include <sys/mman.h>

#define WATCHED_BYTES (512 * KB)

enum { MAPPINGS_MOST = 3 }; /* of each sort */

static void *map(size_t size)
{
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED);
    return start;
}

static bool is_mapping(const struct place *place, int watched)
{
    return place->type == MAPPING && (place->size >= WATCHED_BYTES) == watched;
}

static bool can_remap(const struct place *place, int watched)
{
    return is_mapping(place, watched) && !place->pieced;
}

static void drop(struct place *mapping)
{
    CHECK(munmap(mapping->start, mapping->size) == 0);
    mapping->type = SPARE;
}

static struct place *make(bool watched)
{
    size_t size = (watched ? WATCHED_BYTES : 0) + between(2, 16) * PAGE;
    if (place_count(is_mapping, watched) >= MAPPINGS_MOST)
        drop(place_pick(is_mapping, watched));
    struct place *mapping = place_add(MAPPING, map(size), size);
    place_tint(mapping, size);
    entrust(mapping, whole(mapping));
    return mapping;
}

static struct place *obtain(place_test *suits, bool watched)
{
    struct place *mapping = place_pick(suits, watched);
    return mapping ? mapping : make(watched);
}

struct place *mapping_obtain(bool watched)
{
    return obtain(is_mapping, watched);
}

bool mapping_make(int watched)
{
    return make(watched);
}

bool mapping_drop(int watched)
{
    drop(mapping_obtain(watched));
    return true;
}

static void remap(struct place *mapping, size_t size, int flags, void *destination)
{
    struct part kept = { 0, least_of(size, mapping->size) };
    lift_guard(mapping);
    entrust(mapping, kept);
    erase_cells(mapping, (struct part){ kept.end, mapping->size });
    mapping->start = mremap(mapping->start, mapping->size, size, flags, destination);
    CHECK(mapping->start != MAP_FAILED);
    mapping->size = size;
    mapping->tinted = least_of(mapping->tinted, size);
    entrust(mapping, (struct part){ kept.end, size });
}

bool mapping_grow(int watched)
{
    struct place *mapping = obtain(can_remap, watched);
    remap(mapping, mapping->size + between(1, 4) * PAGE, MREMAP_MAYMOVE, NULL);
    return true;
}

bool mapping_shrink(int watched)
{
    struct place *mapping = obtain(can_remap, watched);
    if (mapping->size == PAGE)
        mapping = make(watched);
    remap(mapping, mapping->size - between(1, least_of(mapping->size / PAGE - 1, 4)) * PAGE, 0,
          NULL);
    return true;
}

/* Where it can, onto addresses at which the collector has been watching another mapping. */
bool mapping_move(int watched)
{
    struct place *mapping = obtain(can_remap, watched);
    struct place *other = place_pick(is_mapping, watched);
    if (other == mapping) {
        remap(mapping, mapping->size, MREMAP_MAYMOVE | MREMAP_FIXED, map(mapping->size));
    } else {
        other->type = SPARE;
        remap(mapping, other->size, MREMAP_MAYMOVE | MREMAP_FIXED, other->start);
    }
    return true;
}
