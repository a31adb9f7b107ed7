/* A shaped block is a plain one to every other part of a collection: its stores are found by page,
 * and any marker scans it at any time. That is right because a layout depends on nothing that the
 * program can change.
 *
 * Work names memory, and a large block may have been freed and replaced since it was queued. So the
 * shape is looked up afresh. If it is another's, that block is unmarked or has work of its own, and
 * at worst some garbage is kept. */
#include "mark/shaped.h"

#include "heap/block.h"

static bool points_to_guest(uintptr_t address)
{
    unsigned shape = 0;
    if (range_contains(heap_small_area(), address)) {
        size_t number = span_number_at(address);
        shape = span_summary(number) ? heap.spans[number].shape : 0;
    } else if (range_contains(heap_large_area(), address)) {
        const struct large *block = large_at(address);
        shape = block ? LOAD_RELAXED(block->shape) : 0;
    }
    return shape && shapes[shape]->is_guest;
}

size_t shaped_drop_guests(uintptr_t *words, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!points_to_guest(words[i] & ADDRESS_MASK))
            words[kept++] = words[i];
    return kept;
}

static uintptr_t *find_in_slot(const struct layout *layout, struct range slot, struct range part,
                               uintptr_t *found)
{
    const uintptr_t heap_address = heap.small_start;
    struct range words = range_overlap(layout_extent(layout, slot), part);
    if (!range_size(words))
        return found;
    size_t bit = words.start == slot.start
                     ? 0
                     : (words.start - slot.start) / sizeof(uintptr_t) % layout->period;
    for (uintptr_t at = words.start; at + sizeof(uintptr_t) <= words.end; at += sizeof(uintptr_t)) {
        *found = LOAD_RELAXED(*(const uintptr_t *)at);
        found +=
            layout_has_bit(layout, bit) && is_in_same_window(*found & ADDRESS_MASK, heap_address);
        bit = bit + 1 == layout->period ? 0 : bit + 1;
    }
    return found;
}

size_t shaped_find(struct marker *marker, struct range part, size_t count)
{
    struct block first;
    if (!block_find(part.start, &first) || !first.shape)
        return count;
    uintptr_t *found = marker->found + count;
    if (first.shape->hides_only_guests)
        found +=
            shaped_drop_guests(found, marking.pattern.find(&marking.pattern, part.start,
                                                           range_size(part), part.start, found));
    size_t size = range_size(first.range);
    for (uintptr_t at = first.range.start; first.shape->layout.period && size && at < part.end;
         at += size)
        found = find_in_slot(&first.shape->layout, (struct range){ at, at + size }, part, found);
    return (size_t)(found - marker->found);
}
