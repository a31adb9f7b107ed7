#include "heap/central.h"

#include "arch/bytes.h"
#include "arch/processor.h"
#include "heap/direction.h"
#include "os/lock.h"

#include <string.h>

/* A span with free slots lies on a shelf by how many it has. The densest is used first, so that
 * sparse ones drain. One with almost none is on no shelf: finding them would cost too much. */
enum shelf { SHELF_NONE, SHELF_DENSE, SHELF_ROOMY, SHELF_SPARSE };

_Static_assert(SHELF_SPARSE + 1 == SHELF_COUNT, "a shape has room for each shelf");

static struct central {
    _Alignas(CACHE_LINE_BYTES) struct lock
        lock;                      /* guards this class's shelves and spans, in any shape */
    uint32_t shelves[SHELF_COUNT]; /* the first span's number, or 0 */
} centrals[SIZE_CLASS_COUNT];

static struct central *central_of(const struct span *span)
{
    return &centrals[LOAD_RELAXED(span->size_class)];
}

static uint32_t *shelves_of(unsigned shape, unsigned size_class)
{
    return shape ? shapes[shape]->shelves[size_class % CLASSES_PER_KIND]
                 : centrals[size_class].shelves;
}

static enum shelf shelf_for(const struct span *span)
{
    unsigned room = span->search_from == span->capacity ? 0 : span->free_count;
    return room * 32 < span->capacity       ? SHELF_NONE
           : room * 4 < span->capacity      ? SHELF_DENSE
           : room * 4 < span->capacity * 3U ? SHELF_ROOMY
                                            : SHELF_SPARSE;
}

static void move_to_shelf(struct span *span, enum shelf shelf)
{
    if (span->shelf == shelf)
        return;
    uint32_t *shelves = shelves_of(span->shape, span->size_class);
    if (span->shelf != SHELF_NONE) {
        *(span->previous ? &heap.spans[span->previous].next : &shelves[span->shelf]) = span->next;
        if (span->next)
            heap.spans[span->next].previous = span->previous;
    }
    span->shelf = (uint8_t)shelf;
    if (shelf != SHELF_NONE) {
        span->previous = 0;
        span->next = shelves[shelf];
        shelves[shelf] = (uint32_t)span_number(span);
        if (span->next)
            heap.spans[span->next].previous = shelves[shelf];
    }
}

/* Puts a span where its free count says. While marking is concurrent an empty one must keep its
 * class, because a marker may be about to use its states. */
static void settle(struct span *span)
{
    if (span->free_count == span->capacity && !heap.marking) {
        move_to_shelf(span, SHELF_NONE);
        span_destroy(span);
    } else {
        move_to_shelf(span, shelf_for(span));
    }
}

/* Comes before any other change to a span's states: the sweep would undo it. */
static void ensure_swept(struct span *span)
{
    if (UNLIKELY(span_summary(span_number(span)) & SUMMARY_UNSWEPT))
        span_sweep(span);
}

static void add_to_summary(const struct span *span, unsigned bits)
{
    size_t number = span_number(span);
    if ((span_summary(number) & bits) != bits)
        span_set_summary(number, span_summary(number) | bits);
}

static struct span *densest_span(const uint32_t *shelves)
{
    for (int shelf = LOAD_RELAXED(heap.prefer_roomy) && !heap.marking ? SHELF_ROOMY : SHELF_DENSE;
         shelf < SHELF_COUNT; shelf++)
        if (shelves[shelf])
            return &heap.spans[shelves[shelf]];
    return NULL;
}

/* Under the lock, so that no pause shows a procedure what the slots last held. */
static void clear_claim(const struct span *span, struct claim *claim)
{
    for (const struct slot_run *run = claim->runs; run < claim->runs + claim->count; run++)
        memset((void *)span_slot_range(span, run->first).start, 0,
               (size_t)(run->end - run->first) * span->slot_size);
    claim->zero_from = 0;
}

static size_t fill_claim(struct span *span, size_t most, struct claim *claim)
{
    size_t free_before = span->free_count;
    claim->span = (uint32_t)span_number(span);
    claim->zero_from = span->zero_from;
    claim->next = 0;
    claim->count =
        (uint8_t)span_take_runs(span, size_min(most, free_before), claim->runs, CLAIM_RUNS_MOST);
    size_t taken = free_before - span->free_count;
    if (taken) {
        uint16_t end = claim->runs[claim->count - 1].end;
        claim->descends = direction_descends(span, claim->runs[0].first);
        span->zero_from = (uint16_t)size_max(span->zero_from, end);
        span->last_claim_end = (claim->count == 1 ? end : 0U) & 0x1fffU;
    }
    if (UNLIKELY(span->shape) && shapes[span->shape]->procedure)
        clear_claim(span, claim);
    add_to_summary(span, SUMMARY_YOUNG | SUMMARY_CLAIMED);
    heap.in_use += taken * span->slot_size;
    return taken;
}

static size_t claim_locked(unsigned size_class, size_t most, struct claim *claim)
{
    const uint32_t *shelves =
        shelves_of(size_class / SHAPE_CLASS_STEP, size_class % SHAPE_CLASS_STEP);
    size_t taken = 0;
    while (taken == 0) {
        struct span *span = densest_span(shelves);
        if (!span)
            span = span_create(size_class);
        if (!span)
            break;
        ensure_swept(span);
        taken = fill_claim(span, most, claim);
        /* A span in use stays at the front of its shelf until it is full. */
        if (span->shelf == SHELF_NONE || span->free_count == 0 ||
            span->search_from == span->capacity)
            move_to_shelf(span, shelf_for(span));
    }
    heap_publish_blocks();
    return taken;
}

size_t central_claim(unsigned size_class, size_t most, struct claim *claim)
{
    lock_acquire(&centrals[size_class % SHAPE_CLASS_STEP].lock, LOCK_CLASSES, FOREVER);
    size_t taken = claim_locked(size_class, most, claim);
    lock_release(&centrals[size_class % SHAPE_CLASS_STEP].lock, LOCK_CLASSES);
    return taken;
}

void *central_take_one(unsigned size_class)
{
    struct claim claim;
    uintptr_t block = 0;
    lock_acquire(&centrals[size_class % SHAPE_CLASS_STEP].lock, LOCK_CLASSES, FOREVER);
    if (claim_locked(size_class, 1, &claim))
        block = span_slot_range(&heap.spans[claim.span], claim.runs[0].first).start;
    /* Once the lock is gone a pause can come, and no thread lists this claim. */
    KEEP_IN_REGISTER(block);
    lock_release(&centrals[size_class % SHAPE_CLASS_STEP].lock, LOCK_CLASSES);
    return (void *)block;
}

/* The lowest of the next sixteen blocks if they are neighbours, in order up or down; or else 0. */
static ALWAYS_INLINE uintptr_t lowest_of_row(void *const *blocks, size_t slot_size)
{
    const size_t last = sizeof(bytes16) - 1;
    uintptr_t first = (uintptr_t)blocks[0];
    uintptr_t distance = (uintptr_t)blocks[last] - first;
    if (distance != last * slot_size && distance != -last * slot_size)
        return 0;
    uintptr_t step = distance == last * slot_size ? slot_size : -slot_size;
    bytes_total expected = { first, first + step }, differences = { 0, 0 };
#pragma GCC unroll 8
    for (size_t index = 0; index < last; index += 2, expected += 2 * step)
        differences |= (bytes_total)bytes_load(blocks + index) ^ expected;
    return differences[0] | differences[1] ? 0 : size_min(first, first + distance);
}

/* Blocks are often freed in the order of their allocation, or the opposite one. */
static ALWAYS_INLINE size_t free_rows(const struct span *span, uintptr_t start, void *const *blocks,
                                      size_t count, size_t *lowest)
{
    size_t freed = 0;
    for (; count - freed >= sizeof(bytes16); freed += sizeof(bytes16)) {
        uintptr_t row = lowest_of_row(blocks + freed, span->slot_size);
        size_t slot = span_slot_at(span, row);
        if (row - start >= SPAN_BYTES || slot + sizeof(bytes16) > span->capacity ||
            bytes_mask(bytes_equal(bytes_load(span->states + slot), bytes_repeat(STATE_FREE))))
            break;
        bytes_store(span->states + slot, bytes_repeat(STATE_FREE));
        *lowest = size_min(*lowest, slot);
    }
    return freed;
}

/* Frees the leading blocks that lie in `span`, up to one that is not allocated, and counts them. */
static size_t free_in_span(struct span *span, void *const *blocks, size_t count)
{
    const struct span view = *span;
    void (*on_free)(struct range memory) = heap.on_free;
    uintptr_t start = span_start(span);
    size_t lowest = view.search_from;
    size_t freed = on_free ? 0 : free_rows(&view, start, blocks, count, &lowest);
    for (; freed < count && (uintptr_t)blocks[freed] - start < SPAN_BYTES; freed++) {
        size_t slot = span_slot_at(&view, (uintptr_t)blocks[freed]);
        if (UNLIKELY(view.states[slot] == STATE_FREE))
            break;
        if (UNLIKELY(on_free))
            on_free(span_slot_range(span, slot));
        STORE_RELAXED(view.states[slot], STATE_FREE);
        lowest = size_min(lowest, slot);
    }
    span->search_from = (uint16_t)lowest;
    span->free_count = (uint16_t)(span->free_count + freed);
    return freed;
}

void *central_free(struct free_cache *cache, size_t wanted)
{
    void **blocks = cache->bottom + 1;
    const struct span *first = &heap.spans[span_number_at((uintptr_t)blocks[0])];
    struct central *central = central_of(first);
    size_t slot_size = first->slot_size;
    size_t done = 0;
    lock_acquire(&central->lock, LOCK_CLASSES, FOREVER);
    for (size_t freed = 1; done < wanted && freed; done += freed) {
        size_t number = span_number_at((uintptr_t)blocks[done]);
        struct span *span = &heap.spans[number];
        if (UNLIKELY(!span_summary(number) || central_of(span) != central))
            break;
        ensure_swept(span);
        freed = free_in_span(span, blocks + done, wanted - done);
        settle(span);
    }
    void *invalid = done < wanted ? blocks[done] : NULL;
    cache->top -= wanted;
    memmove((void *)blocks, (void *)(blocks + wanted), cache_count(cache) * sizeof *blocks);
    heap.in_use -= done * slot_size;
    lock_release(&central->lock, LOCK_CLASSES);
    return invalid;
}

void *central_free_one(void *block)
{
    void *array[] = { NULL, block };
    return central_free(&(struct free_cache){ array + 1, array, array + 1 }, 1);
}

void central_free_run(struct range slots)
{
    struct span *span = central_lock_span(span_number_at(slots.start));
    size_t first = span_slot_at(span, slots.start);
    size_t count = range_size(slots) / span->slot_size;
    if (UNLIKELY(heap.on_free))
        heap.on_free(slots);
    memset(span->states + first, STATE_FREE, count);
    span->search_from = (uint16_t)size_min(span->search_from, first);
    span->free_count = (uint16_t)(span->free_count + count);
    heap.in_use -= range_size(slots);
    central_unlock_span(span);
}

void central_quarantine(uintptr_t block)
{
    struct span *span = central_lock_span(span_number_at(block));
    STORE_RELAXED(span->states[span_slot_at(span, block)], STATE_QUARANTINED);
    add_to_summary(span, SUMMARY_YOUNG);
    central_unlock_span(span);
}

static size_t release_free_pages_of(size_t number)
{
    if (!span_summary(number) || LOAD_RELAXED(heap.spans[number].shelf) < SHELF_ROOMY)
        return 0;
    struct span *span = central_lock_span(number);
    if (!span)
        return 0;
    size_t released = span->flags & FLAG_GUARDED ? 0 : span_release_free_pages(span);
    central_unlock_span(span);
    return released;
}

size_t central_release_free_pages(size_t bytes)
{
    static size_t last; /* a hint that any thread updates */
    size_t count = span_count();
    size_t number = LOAD_RELAXED(last);
    size_t released = 0;
    for (size_t left = size_min(bytes / PAGE_BYTES, count); left > 0 && released < bytes; left--) {
        number = (number + 1) % count;
        released += release_free_pages_of(number);
    }
    STORE_RELAXED(last, number);
    return released;
}

struct span *central_lock_span(size_t number)
{
    struct span *span = &heap.spans[number];
    while (span_summary(number)) {
        /* The span can be destroyed and made anew in another class before the lock is ours. */
        struct central *central = central_of(span);
        lock_acquire(&central->lock, LOCK_CLASSES, FOREVER);
        if (span_summary(number) && central_of(span) == central) {
            ensure_swept(span);
            return span;
        }
        lock_release(&central->lock, LOCK_CLASSES);
    }
    return NULL;
}

void central_unlock_span(struct span *span)
{
    struct central *central = central_of(span);
    settle(span);
    lock_release(&central->lock, LOCK_CLASSES);
}

void central_init(void)
{
    locks_enrol_classes(&centrals[0].lock, sizeof *centrals, SIZE_CLASS_COUNT);
}
