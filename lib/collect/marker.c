#include "collect/marker.h"

#include "collect/dirty.h"
#include "heap/block.h"
#include "os/clock.h"
#include "os/metadata.h"
#include "os/page_tracking.h"
#include "os/pagemap.h"

enum {
    /* Items are taken in batches, so that each has time to arrive in the cache. */
    BATCH_ITEMS = 32,
    /* Smaller blocks are scanned in line. None can hold a jmp_buf. */
    WIDE_BYTES_LEAST = 192,
    /* The clock is read, and work offered to others, after this much. */
    CHECK_BYTES = 16384,
    /* Looking for marked blocks counts as scanning this much. */
    RESCAN_COST_BYTES = 256,
    SPARSE_PIECE_BYTES = 8 << 20,
};

struct marking marking;

/* The heap as the loop reads it, in registers. A store that points past the extent is newer than
 * this view, and so will be found as a dirty card or page. */
struct view {
    uintptr_t small_start;
    size_t small_extent;
    const uint8_t *summaries;
    const struct span *spans;
    uint8_t wanted_spans, unmarked_states, marked;
    struct work *top;
    size_t marked_bytes;
};

static ALWAYS_INLINE struct view view_open(const struct marker *marker)
{
    return (struct view){ heap.small_start,
                          range_size(heap_small_area()),
                          heap.summaries,
                          heap.spans,
                          marking.wanted_spans,
                          marking.unmarked_states,
                          heap.marked,
                          marker->top,
                          0 };
}

static ALWAYS_INLINE void view_close(const struct view *view, struct marker *marker)
{
    marker->top = view->top;
    marker->marked_bytes += view->marked_bytes;
}

struct marker *marker_create(void)
{
    struct marker *marker = metadata_allocate(sizeof *marker);
    if (marker)
        marker->top = marker->stack;
    return marker;
}

/* Gives away the older half, which is nearer the roots and so stands for more. */
void marker_spill(struct marker *marker)
{
    size_t count = (size_t)(marker->top - marker->stack);
    work_give(marker->stack, count / 2);
    memmove(marker->stack, marker->stack + count / 2, (count - count / 2) * sizeof(struct work));
    marker->top -= count / 2;
}

void marker_push_contents(struct marker *marker, unsigned kind, struct range range)
{
    if (kind != BESOM_DATA)
        marker_push(marker,
                    (range_size(range) < SPARSE_BYTES_LEAST ? WORK_PLAIN : WORK_SPARSE_PLAIN) +
                        kind,
                    range);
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

/* Two markers may both mark a block and both scan it, which is only wasteful. The caller has made
 * room for one item. */
static ALWAYS_INLINE void mark(struct view *view, struct marker *marker, uintptr_t address)
{
    size_t offset = address - view->small_start;
    if (offset >= view->small_extent) {
        if (UNLIKELY(address - heap.large_start < LOAD_RELAXED(heap.large_extent))) {
            marker->top = view->top;
            mark_large(marker, address);
            view->top = marker->top;
        }
        return;
    }
    if (!(__atomic_load_n(&view->summaries[offset >> SPAN_SHIFT], __ATOMIC_ACQUIRE) &
          view->wanted_spans))
        return;
    const struct span *span = &view->spans[offset >> SPAN_SHIFT];
    size_t slot = span_slot_at(span, address);
    uint8_t *state = &span->states[slot];
    if (!(LOAD_RELAXED(*state) & view->unmarked_states))
        return;
    size_t size = span->slot_size;
    unsigned kind = span->kind;
    STORE_RELAXED(*state, view->marked);
    view->marked_bytes += size;
    if (kind != BESOM_DATA) {
        uintptr_t start = align_down(address, SPAN_BYTES) + slot * size;
        __builtin_prefetch((const void *)start);
        *view->top++ = work_of(kind, (struct range){ start, start + size });
    }
}

static void make_room(struct marker *marker, size_t items)
{
    while (UNLIKELY(marker->top + items > marker->stack + MARKER_STACK_ITEMS))
        marker_spill(marker);
}

static void mark_all(struct marker *marker, const uintptr_t *words, size_t count)
{
    enum { STEP = MARKER_STACK_ITEMS / 4 };
    for (size_t done = 0; done < count; done += STEP) {
        make_room(marker, STEP);
        struct view view = view_open(marker);
        for (size_t i = done, end = size_min(count, done + STEP); i < end; i++)
            mark(&view, marker, LOAD_RELAXED(words[i]) & ADDRESS_MASK);
        view_close(&view, marker);
    }
}

void marker_mark(struct marker *marker, uintptr_t address)
{
    mark_all(marker, &address, 1);
}

/* A root may point one past the end of a block that has no spare byte. */
static void mark_predecessors(struct marker *marker, size_t count)
{
    size_t kept = 0;
    struct range area = heap_small_area();
    for (size_t i = 0; i < count; i++) {
        uintptr_t before = marker->found[i] - 1;
        if (range_contains(area, before) &&
            span_summary(span_number_at(before)) & (SUMMARY_PLAIN | SUMMARY_DATA) &&
            heap.spans[span_number_at(before)].slot_size <= SPARE_BYTE_FROM)
            marker->found[kept++] = before;
    }
    mark_all(marker, marker->found, kept);
}

/* Scans readable memory of any size, as WORK_PLAIN, WORK_TRACKED or WORK_ROOT. */
static void scan(struct marker *marker, struct range memory, uintptr_t origin, enum work_type type)
{
    if (UNLIKELY(marking.observer))
        marking.observer(memory, origin, type == WORK_TRACKED);
    marker->scanned_bytes += range_size(memory);
    if (type == WORK_TRACKED) {
        mark_all(marker, (const uintptr_t *)memory.start, range_size(memory) / sizeof(uintptr_t));
        return;
    }
    for (; memory.start + sizeof(uintptr_t) <= memory.end; memory.start += PIECE_BYTES) {
        size_t size = size_min(range_size(memory), PIECE_BYTES + OVERLAP_BYTES);
        size_t count = marking.pattern.find(&marking.pattern, memory.start, size, marker->found);
        mark_all(marker, marker->found, count);
        if (type == WORK_ROOT)
            mark_predecessors(marker, count);
    }
}

/* Scans what can be read of memory that may fault. A root page that cannot be read now counts as
 * written again, so that the next pause looks at it. */
static void scan_copy(struct marker *marker, struct range range, enum work_type type,
                      bool retry_later)
{
    while (range.start < range.end) {
        size_t wanted = size_min(range_size(range), sizeof marker->copy);
        long copied =
            memory_copy(marker->copy, (struct range){ range.start, range.start + wanted });
        if (copied < 0) {
            marking.failed = true;
            return;
        }
        uintptr_t copy = (uintptr_t)marker->copy;
        scan(marker, (struct range){ copy, copy + (size_t)copied }, range.start, type);
        if ((size_t)copied == wanted) {
            range.start += wanted == sizeof marker->copy ? COPY_BYTES : wanted;
            continue;
        }
        uintptr_t page = align_down(range.start + (size_t)copied, PAGE_BYTES);
        range.start = page + PAGE_BYTES;
        if (retry_later && page + PAGE_BYTES <= range.end)
            page_tracking_unprotect((struct range){ page, page + PAGE_BYTES });
    }
}

void marker_visit_root(struct range range, enum root_access access, void *context)
{
    struct marker *marker = context;
    range = (struct range){ align_down(range.start, sizeof(uintptr_t)),
                            align_up(range.end, sizeof(uintptr_t)) };
    marker->root_bytes += range_size(range);
    if (access == ROOT_DIRECT)
        scan(marker, range, range.start, WORK_ROOT);
    else if (access == ROOT_COPY)
        scan_copy(marker, range, WORK_ROOT, false);
    else
        marker_push(marker, WORK_ROOT, range);
}

/* Puts back all but the first `size` bytes, and returns those with the overlap. */
static struct range first_piece(struct marker *marker, struct work work, size_t size,
                                size_t overlap)
{
    struct range range = work_range(work);
    if (range_size(range) <= size + overlap)
        return range;
    marker_push(marker, work_type(work), (struct range){ range.start + size, range.end });
    return (struct range){ range.start, range.start + size + overlap };
}

struct sparse_scan {
    struct marker *marker;
    enum work_type type;
    struct range whole;
    size_t found_bytes;
};

static void push_resident(struct range pages, void *context)
{
    struct sparse_scan *sparse = context;
    struct range part = range_overlap(pages, sparse->whole);
    sparse->found_bytes += range_size(part);
    marker_push(sparse->marker, sparse->type, part);
}

static void scan_sparse(struct marker *marker, struct work work)
{
    struct range range = first_piece(marker, work, SPARSE_PIECE_BYTES, OVERLAP_BYTES);
    struct range pages = { align_down(range.start, PAGE_BYTES), align_up(range.end, PAGE_BYTES) };
    struct sparse_scan sparse = { marker, work_type(work) - WORK_SPARSE_PLAIN, range, 0 };
    /* The program may have mapped a file over a guarded block. */
    if (LOAD_RELAXED(heap.any_guarded) || !pagemap_visit_private(pages, push_resident, &sparse))
        pages_visit_resident(pages, true, push_resident, &sparse);
    marker->untouched_bytes += size_excess(range_size(range), sparse.found_bytes);
    marker->check_now = true;
}

static bool is_guarded(struct range range)
{
    struct block first;
    struct block last;
    return (block_find(range.start, &first) && first.flags & FLAG_GUARDED) ||
           (block_find(range.end - 1, &last) && last.flags & FLAG_GUARDED);
}

static void scan_contents(struct marker *marker, struct work work)
{
    struct range range = first_piece(marker, work, PIECE_BYTES, OVERLAP_BYTES);
    if (UNLIKELY(LOAD_RELAXED(heap.any_guarded)) && is_guarded(range))
        scan_copy(marker, range, work_type(work), false);
    else
        scan(marker, range, range.start, work_type(work));
}

NOINLINE static void do_work(struct marker *marker, struct work work)
{
    enum work_type type = work_type(work);
    if (type <= WORK_TRACKED) {
        scan_contents(marker, work);
    } else if (type <= WORK_SPARSE_TRACKED) {
        scan_sparse(marker, work);
    } else if (type == WORK_ROOT) {
        scan_copy(marker, first_piece(marker, work, COPY_BYTES, OVERLAP_BYTES), WORK_ROOT, true);
    } else if (type <= WORK_RESCAN_TRACKED) {
        /* Pieces of a large block must be big enough to be scanned as sparse. */
        size_t size = work.start < heap.large_start ? SPAN_BYTES : SPARSE_PIECE_BYTES;
        dirty_rescan(marker, type - WORK_RESCAN_PLAIN, first_piece(marker, work, size, 0));
        marker->scanned_bytes += RESCAN_COST_BYTES;
    } else {
        uint64_t start = clock_now();
        dirty_harvest(marker, type, first_piece(marker, work, DIRTY_HARVEST_BYTES, 0));
        marking.harvest_time += clock_now() - start;
        marker->check_now = true;
    }
}

static ALWAYS_INLINE void scan_small_plain(struct view *view, struct marker *marker,
                                           uintptr_t start, size_t size, bytes16 window_bytes)
{
    for (size_t offset = 0; offset < size; offset += sizeof(bytes16)) {
        for (unsigned hits = window_bytes_at(start + offset, window_bytes); hits;
             hits &= hits - 1) {
            size_t at = offset + (size_t)__builtin_ctz(hits) - WINDOW_BYTE_OFFSET;
            if (LIKELY(at <= size - sizeof(uintptr_t)))
                mark(view, marker, candidate_at(start + at));
        }
    }
}

static ALWAYS_INLINE void scan_small_tracked(struct view *view, struct marker *marker,
                                             uintptr_t start, size_t size)
{
    const uintptr_t *words = (const uintptr_t *)start;
    for (size_t i = 0; i < size / sizeof *words; i += 2) {
        mark(view, marker, LOAD_RELAXED(words[i]) & ADDRESS_MASK);
        mark(view, marker, LOAD_RELAXED(words[i + 1]) & ADDRESS_MASK);
    }
}

static bool is_small(struct work work)
{
    return work.size_and_type < WIDE_BYTES_LEAST << WORK_TYPE_BITS &&
           work_type(work) <= WORK_TRACKED;
}

/* The inner loop: scans a batch of small blocks. */
static void scan_batch(struct marker *marker, const struct work *batch, size_t count)
{
    const struct work *limit = marker->stack + MARKER_STACK_ITEMS - WIDE_BYTES_LEAST;
    const bytes16 window_bytes = bytes_repeat(marking.pattern.window_byte);
    struct view view = view_open(marker);
    size_t scanned = 0;
    for (size_t i = 0; i < count; i++) {
        if (UNLIKELY(view.top > limit)) {
            marker->top = view.top;
            marker_spill(marker);
            view.top = marker->top;
        }
        size_t size = batch[i].size_and_type >> WORK_TYPE_BITS;
        scanned += size;
        if (work_type(batch[i]) == WORK_TRACKED)
            scan_small_tracked(&view, marker, batch[i].start, size);
        else
            scan_small_plain(&view, marker, batch[i].start, size, window_bytes);
    }
    view_close(&view, marker);
    marker->scanned_bytes += scanned;
}

static void step(struct marker *marker, bool may_batch)
{
    struct work batch[BATCH_ITEMS];
    size_t count = 0;
    struct work *top = marker->top;
    while (may_batch && count < BATCH_ITEMS && top > marker->stack && is_small(top[-1]))
        batch[count++] = *--top;
    marker->top = top;
    /* Without the fence our mark could wait in the store buffer while we read the block, the
     * program then wrote to it, and another marker cleaned its card and passed over it as unmarked.
     */
    if (marking.concurrent)
        atomic_thread_fence(memory_order_seq_cst);
    if (count)
        scan_batch(marker, batch, count);
    else
        do_work(marker, *--marker->top);
}

static void add_total(_Atomic size_t *total, size_t *part)
{
    if (*part)
        atomic_fetch_add_explicit(total, *part, memory_order_relaxed);
    *part = 0;
}

static void report(struct marker *marker)
{
    marker->check_now = false;
    add_total(&marking.marked_bytes, &marker->marked_bytes);
    add_total(&marking.scanned_bytes, &marker->scanned_bytes);
    add_total(&marking.root_bytes, &marker->root_bytes);
    add_total(&marking.written_bytes, &marker->written_bytes);
    add_total(&marking.untouched_bytes, &marker->untouched_bytes);
}

static bool refill(struct marker *marker)
{
    marker->top += work_take(marker->stack, MARKER_STACK_ITEMS / 8, &marker->busy);
    return marker->top > marker->stack;
}

void marker_drain(struct marker *marker, uint64_t deadline)
{
    while (deadline && (marker->top > marker->stack || refill(marker))) {
        bool may_batch = !marking.observer && !LOAD_RELAXED(heap.any_guarded);
        while (marker->top > marker->stack && marker->scanned_bytes < CHECK_BYTES &&
               !marker->check_now)
            step(marker, may_batch);
        report(marker);
        if (work_is_recalled() || (deadline != NO_DEADLINE && clock_now() >= deadline))
            break;
        if (marker->top > marker->stack + 1 && work_is_wanted())
            marker_spill(marker);
    }
    report(marker);
    work_rest(marker->stack, (size_t)(marker->top - marker->stack), &marker->busy);
    marker->top = marker->stack;
}
