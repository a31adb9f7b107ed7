#include "heap/block.h"

#include "heap/central.h"

static struct block small_block(const struct span *span, size_t slot)
{
    return (struct block){ span_slot_range(span, slot),
                           &span->states[slot],
                           span->kind,
                           LOAD_RELAXED(span->flags),
                           NULL,
                           shapes[span->shape] };
}

static struct block large_block(struct large *large)
{
    return (struct block){
        large_range(large),         &large->state, large->kind,
        LOAD_RELAXED(large->flags), large,         shapes[LOAD_RELAXED(large->shape)]
    };
}

bool block_find(uintptr_t address, struct block *block)
{
    if (range_contains(heap_small_area(), address)) {
        size_t number = span_number_at(address);
        if (!span_summary(number))
            return false;
        *block = small_block(&heap.spans[number], span_slot_at(&heap.spans[number], address));
        return true;
    }
    struct large *large = range_contains(heap_large_area(), address) ? large_at(address) : NULL;
    if (large)
        *block = large_block(large);
    return large;
}

static bool copy_if_allocated(uintptr_t address, struct block *block, uint8_t *state)
{
    *state = block_find(address, block) ? LOAD_RELAXED(*block->state) : STATE_FREE;
    return *state & STATES_ALLOCATED;
}

bool block_find_allocated(uintptr_t address, struct block *block, uint8_t *state)
{
    bool found = false;
    if (range_contains(heap_small_area(), address)) {
        struct span *span = central_lock_span(span_number_at(address));
        if (span) {
            found = copy_if_allocated(address, block, state);
            central_unlock_span(span);
        }
    } else if (range_contains(heap_large_area(), address)) {
        large_sweep(SIZE_MAX);
        lock_take(LOCK_LARGE);
        found = copy_if_allocated(address, block, state);
        lock_give(LOCK_LARGE);
    }
    return found;
}

static void add_large_flags(struct range range, uint8_t flags)
{
    for (uintptr_t address = range.start; address < range.end;) {
        struct large *large = large_at(address);
        if (large)
            __atomic_fetch_or(&large->flags, flags, __ATOMIC_SEQ_CST);
        address = size_max(large ? large_range(large).end : 0, address + PAGE_BYTES);
    }
}

void blocks_add_flags(struct range range, uint8_t flags)
{
    struct range small = range_overlap(range, heap_small_area());
    for (uintptr_t at = small.start; at < small.end; at = align_up(at + 1, SPAN_BYTES))
        if (span_summary(span_number_at(at)))
            span_add_flags(&heap.spans[span_number_at(at)], flags);
    add_large_flags(range_overlap(range, heap_large_area()), flags);
}

void blocks_note_guard(struct range pages)
{
    blocks_add_flags(pages, FLAG_GUARDED);
    atomic_size_lower(&heap.first_guarded_page, pages.start >> PAGE_SHIFT);
    atomic_size_raise(&heap.end_guarded_page, align_up(pages.end, PAGE_BYTES) >> PAGE_SHIFT);
    heap.any_guarded = true;
}

struct visit {
    uint8_t states;
    block_visitor *visit;
    void *context;
};

static void visit_large(struct large *large, void *context)
{
    const struct visit *visit = context;
    struct block block = large_block(large);
    if (large->state & visit->states)
        visit->visit(&block, visit->context);
}

void blocks_visit(uint8_t states, block_visitor *visit, void *context)
{
    for (size_t number = 0; number < span_count(); number++) {
        const struct span *span = &heap.spans[number];
        for (size_t slot = 0; span_summary(number) && slot < span->capacity; slot++) {
            if (span->states[slot] & states) {
                struct block block = small_block(span, slot);
                visit(&block, context);
            }
        }
    }
    large_visit_all(visit_large, &(struct visit){ states, visit, context });
}
