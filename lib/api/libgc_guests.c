#include "api/libgc_guests.h"

#include "alloc/free.h"
#include "base/options.h"
#include "heap/central.h"

#include <string.h>

uintptr_t guest_start_of(const void *address)
{
    struct block block;
    return block_find((uintptr_t)address, &block) &&
                   LOAD_RELAXED(*block.state) & (STATES_ALLOCATED | STATE_HELD)
               ? block.range.start
               : 0;
}

/* As in libgc, a guest's size includes its spare byte. */
static struct block_facts facts_of(const struct block *block, uintptr_t address)
{
    return (struct block_facts){
        .start = block->range.start,
        .size = block_is_guest(block) && !observer ? range_size(block->range)
                                                   : block_usable_size(block),
        .shape = block->shape,
        .is_large = block->large,
        .is_marked = LOAD_RELAXED(*block->state) == heap.marked,
        .shows_word = block->kind != BESOM_DATA && shape_shows(block->shape, block->range, address),
    };
}

struct block_facts guest_describe(const void *address)
{
    struct block block;
    return block_find((uintptr_t)address, &block) ? facts_of(&block, (uintptr_t)address)
                                                  : (struct block_facts){ 0 };
}

/* The slot of one that a link may watch stays empty until the next collection has seen it so.
 * A link to a marked one may be settled, and no pause would look at it. */
static void free_watched(void *pointer)
{
    struct block block = block_or_abort(pointer, "free");
    annotations_forget(block.range.start);
    lock_take(LOCK_ANNOTATIONS);
    if (LOAD_RELAXED(*block.state) == heap.marked)
        disappearing_links_unsettle();
    if (block.large)
        large_quarantine(block.large);
    else
        central_quarantine(block.range.start);
    lock_give(LOCK_ANNOTATIONS);
}

struct block_facts guest_free(void *pointer)
{
    struct block block;
    if (!block_find((uintptr_t)pointer, &block)) {
        free_block(pointer);
        return (struct block_facts){ 0 };
    }
    struct block_facts facts = facts_of(&block, block.range.start);
    if (UNLIKELY(block.flags & FLAG_WATCHED) && !observer && !options.ignore_free)
        free_watched(pointer);
    else
        free_block(pointer);
    return facts;
}

struct visit {
    guest_visitor *visit;
    void *context;
};

static void visit_if_guest(const struct block *block, void *context)
{
    const struct visit *visit = context;
    if (!block_is_guest(block))
        return;
    struct block_facts facts = facts_of(block, block->range.start);
    visit->visit(&facts, visit->context);
}

void guests_visit_in_pause(bool are_marked, guest_visitor *visit, void *context)
{
    blocks_visit(are_marked ? heap.marked : marking.unmarked_states, visit_if_guest,
                 &(struct visit){ visit, context });
}

/* The start of the first marked guest from that address to its span's end, or 0. */
static uintptr_t find_in_span(uintptr_t address)
{
    struct span *span = central_lock_span(span_number_at(address));
    if (!span)
        return 0;
    size_t slot =
        span->shape && shapes[span->shape]->is_guest
            ? bytes_find(span->states, size_min(span_slot_at(span, address), span->capacity),
                         span->capacity, 0xff, heap.marked, true)
            : span->capacity;
    uintptr_t start = slot < span->capacity ? span_slot_range(span, slot).start : 0;
    central_unlock_span(span);
    return start;
}

/* The visitor is the program's, so it runs with no lock held. */
void guests_visit_marked(guest_visitor *visit, void *context)
{
    struct block block;
    for (uintptr_t at = heap.small_start; at < heap_small_area().end;) {
        uintptr_t start = find_in_span(at);
        bool is_found = start && block_find(start, &block);
        at = is_found ? size_max(block.range.end, at + 1) : align_up(at + 1, SPAN_BYTES);
        if (is_found)
            visit_if_guest(&block, &(struct visit){ visit, context });
    }
    for (uintptr_t at = heap.large_start; at < heap_large_area().end;) {
        uint8_t state = STATE_FREE;
        bool is_found = large_at(at) && block_find_allocated(at, &block, &state);
        at = is_found ? block.range.end : at + PAGE_BYTES;
        if (is_found && state == heap.marked)
            visit_if_guest(&block, &(struct visit){ visit, context });
    }
}
