#include "leaks/other_memory.h"

#include "arch/processor.h"
#include "glibc/glibc.h"
#include "roots/memory.h"

struct measure {
    const struct places *places;
    struct range own_library;
    uint64_t bytes;
};

static bool counts(const struct measure *measure, uintptr_t page)
{
    const struct mapping *mapping = mappings_find(root_memory_mappings(), page);
    return mapping &&
           (mapping->type == MAPPING_ANONYMOUS || mapping->type == MAPPING_SHARED_MEMORY) &&
           !place_at(measure->places, page) && !range_contains(measure->own_library, page);
}

static void add_pages(struct range range, enum root_access access, void *context)
{
    (void)access;
    struct measure *measure = context;
    for (uintptr_t page = align_up(range.start, PAGE_BYTES); page + PAGE_BYTES <= range.end;
         page += PAGE_BYTES)
        measure->bytes += counts(measure, page) ? PAGE_BYTES : 0;
}

uint64_t other_memory_measure(const struct places *places)
{
    struct measure measure = { places, glibc_own_library(), 0 };
    root_memory_visit(ROOTS_ALL, add_pages, &measure);
    return measure.bytes;
}
