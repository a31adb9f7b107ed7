/* Marking is bound by the latency of memory, so it goes in stages, each over many pointers, whose
 * cache misses then overlap: gather the words that point into spans worth looking at; prefetch
 * their states; mark, and prefetch the blocks. The first two have no branch that depends on the
 * data. */
#include "collect/scan.h"

#include "heap/block.h"

enum {
    BATCH_ITEMS = 128,
    BATCH_BYTES = 8192,
    /* Smaller blocks are scanned in line. None can hold a jmp_buf. */
    WIDE_BYTES_LEAST = 192,
    MARK_STEP = 256,
};

_Static_assert((BATCH_BYTES + PIECE_BYTES + OVERLAP_BYTES) / 2 * 3 / 2 <= MARKER_FOUND_MOST,
               "room for a batch");

/* The heap as the first stage reads it, in registers. A store that points past an extent is newer
 * than this view, and so will be found as a dirty card or page. */
struct view {
    uintptr_t small_start;
    size_t span_count;
    size_t large_offset, large_extent; /* the first is from small_start */
    const uint8_t *summaries;
    uint8_t wanted_spans;
};

static ALWAYS_INLINE struct view view_of_heap(void)
{
    return (struct view){ heap.small_start,
                          span_count(),
                          heap.large_start - heap.small_start,
                          range_size(heap_large_area()),
                          heap.summaries,
                          marking.wanted_spans };
}

/* The record may be freed and reused meanwhile. The exchange marks only a block, never a free run,
 * and the range is read after it, so that whichever block is marked is scanned. */
NOINLINE static void mark_large(struct marker *marker, uintptr_t address)
{
    struct large *block = large_at(address);
    uint8_t state = block ? LOAD_RELAXED(block->state) : STATE_FREE;
    if (!(state & marking.unmarked_states) ||
        !__atomic_compare_exchange_n(&block->state, &state, heap.marked, false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST))
        return;
    struct range range = range_overlap(large_range(block), heap_large_area());
    marker->marked_bytes += range_size(range);
    if (range_size(range))
        marker_push_contents(marker, LOAD_RELAXED(block->kind), range);
}

/* Appends the word's offset in the small area, if its span may hold an unmarked block. Span 0,
 * which stands for every other address, is never in use. */
static ALWAYS_INLINE uintptr_t *gather(const struct view *view, struct marker *marker,
                                       uintptr_t word, uintptr_t *found)
{
    size_t offset = (word & ADDRESS_MASK) - view->small_start;
    size_t number = offset >> SPAN_SHIFT;
    if (UNLIKELY(offset - view->large_offset < view->large_extent))
        mark_large(marker, offset + view->small_start);
    number &= -(size_t)(number < view->span_count);
    *found = offset;
    return found + ((LOAD_RELAXED(view->summaries[number]) & view->wanted_spans) != 0);
}

static ALWAYS_INLINE uintptr_t *gather_words(const struct view *view, struct marker *marker,
                                             uintptr_t start, size_t size, uintptr_t *found)
{
#pragma GCC unroll 2
    for (const uintptr_t *word = (const uintptr_t *)start; word < (const uintptr_t *)(start + size);
         word++)
        found = gather(view, marker, LOAD_RELAXED(*word), found);
    return found;
}

NOINLINE static uintptr_t *gather_aligned(struct marker *marker, uintptr_t start, size_t size,
                                          uintptr_t *found)
{
    const struct view view = view_of_heap();
    return gather_words(&view, marker, start, size, found);
}

/* Memory with no pointer in it costs only the vector pass. */
NOINLINE static uintptr_t *gather_anywhere(struct marker *marker, uintptr_t start, size_t size,
                                           uintptr_t *found)
{
    bool has_aligned = false;
    size_t hidden = marking.pattern.find(&marking.pattern, start, size, found, &has_aligned);
    if (UNLIKELY(hidden))
        found = gather_aligned(marker, (uintptr_t)found, hidden * sizeof *found, found);
    return has_aligned ? gather_aligned(marker, start, size, found) : found;
}

/* Two markers may both mark a block and both scan it, which is only wasteful. */
static void mark_step(struct marker *marker, const uintptr_t *offsets, size_t count)
{
    uint8_t *states[MARK_STEP];
    const struct span *spans = heap.spans;
    for (size_t i = 0; i < count; i++) {
        const struct span *span = &spans[offsets[i] >> SPAN_SHIFT];
        states[i] = &span->states[span_slot_at(span, offsets[i])];
        __builtin_prefetch(states[i]);
    }
    const uint8_t unmarked_states = marking.unmarked_states;
    const uint8_t marked = heap.marked;
    const uintptr_t small_start = heap.small_start;
    struct work *top = marker->top;
    size_t marked_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        if (!(LOAD_RELAXED(*states[i]) & unmarked_states))
            continue;
        const struct span *span = &spans[offsets[i] >> SPAN_SHIFT];
        size_t size = span->slot_size;
        unsigned kind = span->kind;
        uintptr_t start = small_start + align_down(offsets[i], SPAN_BYTES) +
                          (size_t)(states[i] - span->states) * size;
        STORE_RELAXED(*states[i], marked);
        marked_bytes += size;
        if (kind != BESOM_DATA) {
            __builtin_prefetch((const void *)start);
            *top++ = work_of(kind, (struct range){ start, start + size });
        }
    }
    marker->top = top;
    marker->marked_bytes += marked_bytes;
}

static void mark_found(struct marker *marker, const uintptr_t *end)
{
    /* Pairs with span_set_summary: a span is complete before it shows as in use. */
    atomic_thread_fence(memory_order_acquire);
    for (const uintptr_t *offsets = marker->found; offsets < end; offsets += MARK_STEP) {
        while (UNLIKELY(marker->top + MARK_STEP > marker->stack + MARKER_STACK_ITEMS))
            marker_spill(marker);
        mark_step(marker, offsets, size_min((size_t)(end - offsets), MARK_STEP));
    }
}

void marker_mark(struct marker *marker, uintptr_t address)
{
    mark_found(marker, gather_aligned(marker, (uintptr_t)&address, sizeof address, marker->found));
}

/* A root may point one past the end of a block that has no spare byte. Inside a span, that block's
 * span has been gathered; at a span's edge it need not have been, so this reads the words again. */
static uintptr_t *gather_predecessors(const uintptr_t *words, size_t count, uintptr_t *found)
{
    const struct range area = heap_small_area();
    for (size_t i = 0; i < count; i++) {
        uintptr_t before = (LOAD_RELAXED(words[i]) & ADDRESS_MASK) - 1;
        if (!range_contains(area, before))
            continue;
        uint8_t summary = span_summary(span_number_at(before));
        if (summary & marking.wanted_spans && !(summary & SUMMARY_TRACKED) &&
            heap.spans[span_number_at(before)].slot_size <= SPARE_BYTE_FROM)
            *found++ = before - area.start;
    }
    return found;
}

static void scan_root_piece(struct marker *marker, uintptr_t start, size_t size)
{
    bool has_aligned = false;
    uintptr_t *hidden = marker->found + MARKER_FOUND_MOST / 2;
    size_t count = marking.pattern.find(&marking.pattern, start, size, hidden, &has_aligned);
    if (count) {
        uintptr_t *found =
            gather_aligned(marker, (uintptr_t)hidden, count * sizeof *hidden, marker->found);
        mark_found(marker, gather_predecessors(hidden, count, found));
    }
    if (has_aligned) {
        uintptr_t *found = gather_aligned(marker, start, size, marker->found);
        mark_found(marker,
                   gather_predecessors((const uintptr_t *)start, size / sizeof *found, found));
    }
}

void scan_memory(struct marker *marker, struct range memory, uintptr_t origin, enum work_type type)
{
    if (UNLIKELY(marking.observer))
        marking.observer(memory, origin, type == WORK_TRACKED);
    marker->scanned_bytes += range_size(memory);
    for (; memory.start + sizeof(uintptr_t) <= memory.end; memory.start += PIECE_BYTES) {
        size_t size = size_min(range_size(memory), PIECE_BYTES + OVERLAP_BYTES);
        if (type == WORK_ROOT)
            scan_root_piece(marker, memory.start, size);
        else if (type == WORK_PLAIN)
            mark_found(marker, gather_anywhere(marker, memory.start, size, marker->found));
        else
            mark_found(marker, gather_aligned(marker, memory.start, size, marker->found));
    }
}

static bool is_short(struct work work)
{
    return work.size_and_type < (PIECE_BYTES + 3 * OVERLAP_BYTES) << WORK_TYPE_BITS &&
           work_type(work) <= WORK_TRACKED;
}

/* Takes items off the stack, and starts to fetch them. */
static size_t take_batch(struct marker *marker, struct work *batch)
{
    struct work *top = marker->top;
    const struct work *bottom = top - size_min((size_t)(top - marker->stack), BATCH_ITEMS);
    size_t bytes = 0;
    size_t count = 0;
    for (; top > bottom && bytes < BATCH_BYTES && is_short(top[-1]); count++) {
        struct range range = work_range(batch[count] = *--top);
        bytes += range.end - range.start;
        for (uintptr_t line = range.start + CACHE_LINE_BYTES; UNLIKELY(line < range.end);
             line += CACHE_LINE_BYTES)
            __builtin_prefetch((const void *)line);
        __builtin_prefetch((const void *)range.start);
    }
    marker->top = top;
    marker->scanned_bytes += bytes;
    return count;
}

static ALWAYS_INLINE bool may_hide_pointers(uintptr_t start, size_t size, bytes16 window_bytes)
{
    bool any = false;
    for (size_t offset = 0; offset < size; offset += sizeof(bytes16))
        any |= has_odd_window_byte(start + offset, window_bytes);
    return any;
}

bool scan_batch(struct marker *marker)
{
    struct work batch[BATCH_ITEMS];
    size_t count = take_batch(marker, batch);
    if (count == 0)
        return false;
    marker_publish_marks();
    const struct view view = view_of_heap();
    const bytes16 window_bytes = bytes_repeat(marking.pattern.window_byte);
    uintptr_t *found = marker->found;
    /* The oldest first: it has had the longest to arrive. */
    while (count-- > 0) {
        uintptr_t start = batch[count].start;
        size_t size = batch[count].size_and_type >> WORK_TYPE_BITS;
        if (work_type(batch[count]) == WORK_PLAIN &&
            UNLIKELY(size >= WIDE_BYTES_LEAST || may_hide_pointers(start, size, window_bytes)))
            found = gather_anywhere(marker, start, size, found);
        else
            found = gather_words(&view, marker, start, size, found);
    }
    mark_found(marker, found);
    return true;
}
