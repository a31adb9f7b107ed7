#include "weak/added_roots.h"

#include "heap/block.h"
#include "mark/exclusions.h"
#include "os/vector.h"

static VECTOR(struct range) roots; /* guarded by LOCK_ANNOTATIONS */

static bool encloses(struct range outer, struct range inner)
{
    return outer.start <= inner.start && inner.end <= outer.end;
}

bool added_roots_add(struct range range)
{
    if (range.start >= range.end)
        return true;
    lock_take(LOCK_ANNOTATIONS);
    size_t i = 0;
    while (i < roots.count &&
           (roots.items[i].start != range.start || roots.items[i].end < range.end))
        i++;
    bool added = i < roots.count || VECTOR_PUSH(roots, range);
    lock_give(LOCK_ANNOTATIONS);
    return added;
}

void added_roots_remove(struct range range)
{
    lock_take(LOCK_ANNOTATIONS);
    for (size_t i = roots.count; i-- > 0;)
        if (encloses(range, roots.items[i]))
            roots.items[i] = roots.items[--roots.count];
    lock_give(LOCK_ANNOTATIONS);
}

/* Marking a block has it scanned, and its later stores seen, unless it hides some. */
static void mark_in_heap(struct marker *marker)
{
    for (size_t i = 0; i < roots.count; i++) {
        struct block block;
        if (!block_find(roots.items[i].start, &block) || !(*block.state & STATES_ALLOCATED))
            continue;
        marker_mark(marker, block.range.start);
        if (block_scan_method(&block) >= SCAN_NOTHING)
            marker_visit_root(range_overlap(roots.items[i], block.range),
                              block.flags & FLAG_GUARDED ? ROOT_COPY : ROOT_DIRECT, marker);
    }
}

/* The part of a mapping that root_memory_visit may pass over. */
static struct range overlooked_part(const struct mapping *mapping)
{
    return mapping->type == MAPPING_SHARED_FILE ? mapping->range : mapping->dead;
}

void added_roots_mark(struct marker *marker)
{
    mark_in_heap(marker);
    const mapping_list *mappings = root_memory_mappings();
    for (size_t number = 0; roots.count && number < mappings->count; number++) {
        struct range overlooked = overlooked_part(&mappings->items[number]);
        for (size_t i = 0; range_size(overlooked) && i < roots.count; i++) {
            struct range part = range_overlap(roots.items[i], overlooked);
            if (range_size(part))
                marker_visit_root(part, ROOT_COPY, marker);
        }
    }
}

static void push_from_heap(struct marker *marker, struct range range)
{
    for (struct block block; range_size(range) && block_find(range.start, &block);
         range.start = block.range.end)
        marker_visit_root(range_overlap(range, block.range),
                          block.flags & FLAG_GUARDED ? ROOT_COPY : ROOT_DIRECT, marker);
}

static void push_from_mapping(struct marker *marker, struct range range,
                              const struct mapping *mapping)
{
    struct range overlooked = range_overlap(range, overlooked_part(mapping));
    if (range_size(overlooked))
        marker_visit_root(overlooked, ROOT_COPY, marker);
    if (range_size(exclusions_first_in(range)))
        marker_visit_root(range, ROOT_COPY, marker);
}

void added_roots_push(struct marker *marker, struct range range)
{
    if (range_contains(heap_small_area(), range.start) ||
        range_contains(heap_large_area(), range.start)) {
        push_from_heap(marker, range);
        return;
    }
    const mapping_list *mappings = root_memory_mappings();
    marker->ignores_exclusions = true;
    for (const struct mapping *mapping = mappings_find(mappings, range.start);
         mapping && mapping < mappings->items + mappings->count && mapping->range.start < range.end;
         mapping++)
        push_from_mapping(marker, range_overlap(range, mapping->range), mapping);
    marker->ignores_exclusions = false;
}
