/* Marking is bound by the latency of memory, so it goes in stages, each over many pointers and each
 * prefetching a fixed distance ahead: find the words that point into the heap's window; keep those
 * that point into spans worth looking at; mark their blocks. */
#include "mark/scan.h"

#include "heap/block.h"
#include "heap/tags.h"
#include "mark/exclusions.h"
#include "mark/shaped.h"

enum {
    BATCH_BYTES = 65536,
    /* Blocks up to one cache line are scanned in line. None can hold a jmp_buf. */
    TINY_BYTES_MOST = 64,
    MARK_STEP = 512,
    /* In cache lines. Further ahead, the processor drops the requests. */
    PREFETCH_DISTANCE = 24,
    /* The processor's own prefetcher follows an item from here on. */
    PREFETCHED_BYTES_MOST = 1024,
    /* What the longest item can add to marker->found. */
    FOUND_PER_ITEM = PIECE_BYTES,
};

_Static_assert(2 * FOUND_PER_ITEM <= MARKER_FOUND_MOST, "room for a root's words and those before");
_Static_assert(BATCH_ITEMS *TINY_BYTES_MOST / 2 <= MARKER_FOUND_MOST, "room for a batch");

/* The record may be freed and reused meanwhile. The exchange marks only a block, never a free run,
 * and the range is read after it, so that whichever block is marked is scanned. */
NOINLINE static void mark_large(struct marker *marker, uintptr_t word)
{
    uintptr_t address = word & ADDRESS_MASK;
    struct large *block = range_contains(heap_large_area(), address) ? large_at(address) : NULL;
    uint8_t state = block ? LOAD_RELAXED(block->state) : STATE_FREE;
    if (UNLIKELY(word != address)) {
        tags_shun(word);
        if (block && !tagged_word_keeps(word, block))
            return;
    }
    if (!(state & marking.unmarked_states) ||
        !__atomic_compare_exchange_n(&block->state, &state, heap.marked, false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST))
        return;
    struct range range = range_overlap(large_range(block), heap_large_area());
    marker->marked_bytes += range_size(range);
    if (range_size(range))
        marker_push_contents(marker, large_scan_method(block), range);
}

struct selection {
    size_t found, ends;
};

/* Marks the large blocks, and leaves the offsets in the small area whose span may hold an unmarked
 * block. A pointer past the extent read here was stored since, and so has dirtied a card or
 * page. */
static struct selection select_small(struct marker *marker, size_t count)
{
    const uintptr_t small_start = heap.small_start;
    const size_t extent = range_size(heap_small_area());
    const uint8_t *summaries = heap.summaries;
    const uint8_t wanted_spans = marking.wanted_spans;
    uintptr_t *words = marker->found;
    struct selection kept = { 0, 0 };
    for (size_t i = 0; i < count; i++) {
        size_t offset = (words[i] & ADDRESS_MASK) - small_start;
        if (UNLIKELY(offset >= extent)) {
            mark_large(marker, words[i]);
            continue;
        }
        uint8_t summary = LOAD_RELAXED(summaries[offset >> SPAN_SHIFT]);
        words[kept.found] = offset;
        kept.found += (summary & wanted_spans) != 0;
        if (summary & SUMMARY_TIGHT && summary & wanted_spans && offset % SPAN_BYTES)
            marker->ends[kept.ends++] = offset - 1;
    }
    /* Pairs with span_set_summary: a span is complete before it shows as in use. */
    atomic_thread_fence(memory_order_acquire);
    return kept;
}

static ALWAYS_INLINE uint8_t *fetch_state(const struct span *spans, size_t offset)
{
    const struct span *span = &spans[offset >> SPAN_SHIFT];
    uint8_t *state = &span->states[span_slot_at(span, offset)];
    __builtin_prefetch(state);
    return state;
}

/* Two markers may both mark a block and both scan it, which is only wasteful. */
static void mark_step(struct marker *marker, const uintptr_t *offsets, size_t count)
{
    const struct span *spans = heap.spans;
    const uint8_t unmarked_states = marking.unmarked_states;
    const uint8_t marked = heap.marked;
    const uintptr_t small_start = heap.small_start;
    struct work *top = marker->top;
    size_t marked_bytes = 0;
    uint8_t *states[MARK_STEP];
    for (size_t i = 0; i < size_min(count, PREFETCH_DISTANCE); i++)
        states[i] = fetch_state(spans, offsets[i]);
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            states[i + PREFETCH_DISTANCE] = fetch_state(spans, offsets[i + PREFETCH_DISTANCE]);
        uint8_t *state = states[i];
        if (!(LOAD_RELAXED(*state) & unmarked_states))
            continue;
        const struct span *span = &spans[offsets[i] >> SPAN_SHIFT];
        size_t size = span->slot_size;
        unsigned scan = span->scan;
        uintptr_t start = small_start + align_down(offsets[i], SPAN_BYTES) +
                          (size_t)(state - span->states) * size;
        STORE_RELAXED(*state, marked);
        marked_bytes += size;
        *top = work_of(scan, (struct range){ start, start + size });
        top += scan != SCAN_NOTHING;
    }
    marker->top = top;
    marker->marked_bytes += marked_bytes;
}

static void mark_small(struct marker *marker, const uintptr_t *offsets, size_t count)
{
    for (size_t done = 0; done < count; done += MARK_STEP) {
        while (UNLIKELY(marker->top + MARK_STEP > marker->stack + MARKER_STACK_ITEMS))
            marker_spill(marker);
        mark_step(marker, offsets + done, size_min(count - done, MARK_STEP));
    }
}

/* The byte before an interior pointer is in the same block, which is marked by now. */
static void put_in_doubt(const uintptr_t *offsets, size_t count)
{
    const struct span *spans = heap.spans;
    const uint8_t undoubted_states = marking.unmarked_states ^ STATE_DOUBTED;
    for (size_t i = 0; i < count; i++) {
        const struct span *span = &spans[offsets[i] >> SPAN_SHIFT];
        uint8_t *state = &span->states[span_slot_at(span, offsets[i])];
        if (LOAD_RELAXED(*state) & undoubted_states)
            STORE_RELAXED(*state, STATE_DOUBTED);
    }
}

static void mark_found(struct marker *marker, size_t count)
{
    struct selection selected = select_small(marker, count);
    mark_small(marker, marker->found, selected.found);
    if (marking.defers_doubts)
        put_in_doubt(marker->ends, selected.ends);
    else
        mark_small(marker, marker->ends, selected.ends);
}

void scan_mark_found(struct marker *marker, size_t count)
{
    mark_found(marker, count);
}

void marker_mark(struct marker *marker, uintptr_t address)
{
    marker->found[0] = address & ADDRESS_MASK;
    mark_small(marker, marker->found, select_small(marker, 1).found);
}

void marker_follow(struct marker *marker, uintptr_t word)
{
    marker->found[0] = word & ADDRESS_MASK;
    mark_found(marker, 1);
}

/* A root may point one past the end of a plain or data block of besom.h's that has no spare byte.
 * A guest has one if its program wants that. */
static bool may_end_after(uintptr_t address)
{
    if (!range_contains(heap_small_area(), address) ||
        !(span_summary(span_number_at(address)) & (SUMMARY_PLAIN | SUMMARY_DATA)))
        return false;
    const struct span *span = &heap.spans[span_number_at(address)];
    return span->size_class >= FIRST_KIND_CLASS && span->slot_size <= SPARE_BYTE_FROM &&
           !(span->shape && shapes[span->shape]->is_guest);
}

static size_t add_predecessors(uintptr_t *found, size_t count)
{
    size_t total = count;
    for (size_t i = 0; i < count; i++) {
        uintptr_t before = (found[i] & ADDRESS_MASK) - 1;
        if (may_end_after(before))
            found[total++] = before;
    }
    return total;
}

/* An item covers only marked blocks, so a pointer from it into itself needs nothing, unless that
 * is to its very start, and so one past the end of another. */
static size_t find(enum work_type type, uintptr_t start, size_t size, uintptr_t *found)
{
    const struct candidate_pattern *pattern = &marking.pattern;
    return (type == WORK_TRACKED ? pattern->find_aligned : pattern->find)(
        pattern, start, size, type == WORK_ROOT ? 0 : start, found);
}

static void scan_pieces(struct marker *marker, struct range memory, enum work_type type,
                        bool spares_guests)
{
    for (; memory.start + sizeof(uintptr_t) <= memory.end; memory.start += PIECE_BYTES) {
        size_t count =
            find(type, memory.start, size_min(range_size(memory), PIECE_BYTES + OVERLAP_BYTES),
                 marker->found);
        if (type == WORK_ROOT)
            count = add_predecessors(marker->found, count);
        mark_found(marker, spares_guests ? count : shaped_drop_guests(marker->found, count));
    }
}

/* `shift` leads from the addresses that are scanned to where their words lie. */
static void scan_between_exclusions(struct marker *marker, struct range scanned, uintptr_t shift)
{
    scan_pieces(marker, (struct range){ scanned.start + shift, scanned.end + shift }, WORK_ROOT,
                false);
    while (range_size(scanned)) {
        struct range excluded = exclusions_first_in(scanned);
        scan_pieces(marker, (struct range){ scanned.start + shift, excluded.start + shift },
                    WORK_ROOT, true);
        scanned.start = excluded.end;
    }
}

void scan_memory(struct marker *marker, struct range memory, uintptr_t origin, enum work_type type)
{
    if (UNLIKELY(marking.observer))
        marking.observer(memory, origin, type == WORK_TRACKED);
    const struct range scanned = { origin, origin + range_size(memory) };
    marker->scanned_bytes += range_size(memory);
    if (type == WORK_ROOT && UNLIKELY(range_size(exclusions_first_in(scanned))) &&
        !marker->ignores_exclusions)
        scan_between_exclusions(marker, scanned, memory.start - origin);
    else
        scan_pieces(marker, memory, type, true);
    if (UNLIKELY(marking.witness))
        marking.witness(marker, scanned, type);
}

static size_t size_of(struct work work)
{
    return work.size_and_type >> WORK_TYPE_BITS;
}

static ALWAYS_INLINE bool is_contents(struct work work, size_t most_bytes)
{
    return work.size_and_type < (most_bytes + 1) << WORK_TYPE_BITS &&
           work_type(work) <= WORK_TRACKED;
}

/* Sizes are multiples of 16. */
static ALWAYS_INLINE uintptr_t *find_in_tiny(struct work work, struct tiny_pattern pattern,
                                             uintptr_t *found)
{
    return candidates_in_tiny(pattern, work.start, size_of(work), work_type(work) != WORK_PLAIN,
                              found);
}

/* Scans items off the top of the stack for as long as they are tiny, and counts what it finds. */
static size_t scan_tiny_items(struct marker *marker, size_t most_items)
{
    const struct tiny_pattern pattern = tiny_pattern_of(&marking.pattern);
    struct work *top = marker->top;
    const struct work *bottom = top - most_items;
    for (const struct work *ahead = top; ahead > bottom && ahead > top - PREFETCH_DISTANCE;)
        __builtin_prefetch((const void *)(--ahead)->start);
    uintptr_t *found = marker->found;
    size_t bytes = 0;
    for (; top > bottom && is_contents(top[-1], TINY_BYTES_MOST); top--) {
        if (top - PREFETCH_DISTANCE > bottom)
            __builtin_prefetch((const void *)top[-1 - PREFETCH_DISTANCE].start);
        /* A block often points to its neighbour: see direction.h. */
        __builtin_prefetch((const char *)top[-1].start - CACHE_LINE_BYTES, 0, 2);
        __builtin_prefetch((const char *)top[-1].start + CACHE_LINE_BYTES, 0, 2);
        bytes += size_of(top[-1]);
        found = find_in_tiny(top[-1], pattern, found);
    }
    marker->top = top;
    marker->scanned_bytes += bytes;
    return (size_t)(found - marker->found);
}

static size_t prefetched_bytes(struct work work)
{
    return size_min(size_of(work), PREFETCHED_BYTES_MOST) + CACHE_LINE_BYTES / 2;
}

static size_t prefetch(struct work work)
{
    uintptr_t end = work.start + size_min(size_of(work), PREFETCHED_BYTES_MOST);
    for (uintptr_t line = align_down(work.start, CACHE_LINE_BYTES); line < end;
         line += CACHE_LINE_BYTES)
        __builtin_prefetch((const void *)line);
    return prefetched_bytes(work);
}

/* The same for items up to a piece long, after `count` have been found. */
static size_t scan_short_items(struct marker *marker, size_t count, size_t most_items)
{
    const struct tiny_pattern pattern = tiny_pattern_of(&marking.pattern);
    const struct work *bottom = marker->top - most_items;
    const struct work *ahead = marker->top;
    size_t bytes_ahead = 0;
    size_t bytes = 0;
    while (marker->top > bottom && bytes < BATCH_BYTES &&
           count <= MARKER_FOUND_MOST - FOUND_PER_ITEM &&
           is_contents(marker->top[-1], PIECE_BYTES + 2 * OVERLAP_BYTES)) {
        while (ahead > bottom && bytes_ahead < (size_t)PREFETCH_DISTANCE * CACHE_LINE_BYTES)
            bytes_ahead += prefetch(*--ahead);
        struct work work = *--marker->top;
        bytes_ahead -= prefetched_bytes(work);
        bytes += size_of(work);
        if (size_of(work) <= TINY_BYTES_MOST)
            count = (size_t)(find_in_tiny(work, pattern, marker->found + count) - marker->found);
        else
            count += find(work_type(work), work.start, size_of(work), marker->found + count);
    }
    marker->scanned_bytes += bytes;
    return count;
}

bool scan_batch(struct marker *marker, size_t most_items)
{
    const struct work *top = marker->top;
    marker_publish_marks();
    size_t count = scan_tiny_items(marker, most_items);
    count = scan_short_items(marker, count, most_items - (size_t)(top - marker->top));
    if (marker->top == top)
        return false;
    if (UNLIKELY(marking.observer))
        for (const struct work *work = marker->top; work < top; work++)
            marking.observer(work_range(*work), work->start, work_type(*work) == WORK_TRACKED);
    mark_found(marker, count);
    return true;
}
