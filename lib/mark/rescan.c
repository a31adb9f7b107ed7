#include "mark/rescan.h"

#include "arch/processor.h"
#include "base/options.h"
#include "dirty/dirty.h"
#include "heap/block.h"
#include "os/clock.h"

enum {
    /* With more plain large blocks than this, their whole area is harvested at once. */
    SEPARATE_LARGE_MOST = 64,
};

#define STREAK_TIME_MOST (300 * MICROSECOND)
#define GAP_TIME (100 * MICROSECOND)

/* Set while no marker is busy. */
static struct {
    bool young;    /* only old blocks are marked */
    bool tracking; /* pages are being tracked */
    bool in_pause; /* the last harvest was queued for a pause to do */
} search;

atomic_bool rescan_missed_roots;

static uint8_t plain_spans(void)
{
    return search.young ? SUMMARY_PLAIN | SUMMARY_OLD : SUMMARY_PLAIN;
}

struct tally {
    size_t count, bytes;
};

static void tally_large(struct large *block, void *context)
{
    struct tally *tally = context;
    tally->count++;
    tally->bytes += block->size;
}

/* Visits up to `most` of each age that can be marked. */
static void visit_plain_large(size_t most, large_visitor *visit, void *context)
{
    large_visit(BESOM_PLAIN, AGE_OLD, most, visit, context);
    if (!search.young)
        large_visit(BESOM_PLAIN, AGE_YOUNG, most, visit, context);
}

/* It stops counting once there are too many to harvest separately. */
static struct tally tally_plain_large(void)
{
    struct tally tally = { 0, 0 };
    visit_plain_large(SEPARATE_LARGE_MOST + 1, tally_large, &tally);
    return tally;
}

bool rescan_has_plain_within(size_t most)
{
    struct tally large = tally_plain_large();
    if (large.count > SEPARATE_LARGE_MOST)
        return false;
    size_t count = span_count();
    for (size_t number = 0, bytes = large.bytes; bytes <= most; bytes += SPAN_BYTES) {
        number = bytes_find(heap.summaries, number + 1, count, plain_spans(), plain_spans(), true);
        if (number == count)
            return true;
    }
    return false;
}

bool rescan_prepare(bool young)
{
    search.young = young;
    search.tracking = false;
    if (rescan_has_plain_within(UNTRACKED_BYTES_MOST))
        return true;
    search.tracking = options.page_tracking && dirty_watch_heap();
    return search.tracking;
}

bool rescan_is_tracking(void)
{
    return search.tracking;
}

/* Queues each stretch of spans whose summary, masked by `bits`, is `value`. */
static void queue_spans(struct marker *marker, uint8_t bits, uint8_t value, enum work_type type)
{
    size_t count = span_count();
    for (size_t first, end = 0;
         (first = bytes_find(heap.summaries, end, count, bits, value, true)) < count;) {
        end = bytes_find(heap.summaries, first, count, bits, value, false);
        marker_push(marker, type,
                    (struct range){ span_start(&heap.spans[first]), span_start(&heap.spans[end]) });
    }
}

struct large_queue {
    struct marker *marker;
    enum work_type type;
};

static void queue_large(struct large *block, void *context)
{
    const struct large_queue *queue = context;
    marker_push(queue->marker, queue->type, large_range(block));
}

static void queue_plain(struct marker *marker, enum work_type type)
{
    if (search.tracking)
        dirty_expect_harvest();
    if (search.young) {
        /* A span that has just been allocated from will be again. Scanning its old blocks costs
         * less than a fault on each of its pages. */
        uint8_t bits = plain_spans() | SUMMARY_CLAIMED;
        queue_spans(marker, bits, bits, WORK_RESCAN_PLAIN);
        queue_spans(marker, bits, plain_spans(), type);
    } else {
        queue_spans(marker, plain_spans(), plain_spans(), type);
    }
    if (search.tracking && tally_plain_large().count > SEPARATE_LARGE_MOST)
        marker_push(marker, type, heap_large_area());
    else
        visit_plain_large(SIZE_MAX, queue_large, &(struct large_queue){ marker, type });
}

static void queue_areas(struct marker *marker, enum work_type type)
{
    marker_push(marker, type, heap_small_area());
    marker_push(marker, type, heap_large_area());
}

static void queue_gain(enum besom_kind kind, struct range pages, void *marker)
{
    if (kind != BESOM_DATA)
        marker_push(marker, WORK_RESCAN_PLAIN + kind, pages);
}

/* Shared memory that the program has mapped over blocks changes through its other views too. */
static void queue_shared(struct marker *marker)
{
    const mapping_list *mappings = root_memory_mappings();
    for (size_t i = 0; i < 2 * mappings->count; i++) {
        const struct mapping *mapping = &mappings->items[i / 2];
        struct range part =
            range_overlap(mapping->range, i % 2 ? heap_large_area() : heap_small_area());
        if (mapping->type != MAPPING_ANONYMOUS && range_size(part))
            marker_push(marker, WORK_RESCAN_PLAIN, part);
    }
}

void rescan_queue_harvest(struct marker *marker, bool in_pause)
{
    if (in_pause && search.young && heap.any_guarded)
        queue_shared(marker);
    search.in_pause = in_pause;
    large_take_gains(queue_gain, marker);
    if (dirty_has_cards())
        queue_areas(marker, WORK_HARVEST_CARDS);
    /* Without tracking, only a pause gains anything by looking at plain blocks. */
    if (in_pause || search.tracking)
        queue_plain(marker, search.tracking ? WORK_HARVEST_PAGES : WORK_RESCAN_PLAIN);
    if (!in_pause)
        marker_push(marker, WORK_HARVEST_ROOTS, (struct range){ 0, 0 });
}

void rescan_queue_cleaning(struct marker *marker)
{
    search.in_pause = false;
    if (dirty_has_cards())
        queue_areas(marker, WORK_CLEAN_CARDS);
    if (search.tracking)
        queue_plain(marker, WORK_CLEAN_PAGES);
}

void rescan_queue_everything(struct marker *marker)
{
    queue_areas(marker, WORK_RESCAN_PLAIN);
    queue_areas(marker, WORK_RESCAN_TRACKED);
}

static void queue_if_guarded(struct large *block, void *marker)
{
    if (block->flags & FLAG_GUARDED && block->state == heap.marked)
        marker_push_contents(marker, large_scan_method(block), large_range(block));
}

void rescan_queue_guarded(struct marker *marker)
{
    for (size_t number = 0; number < span_count(); number++) {
        const struct span *span = &heap.spans[number];
        if (span_summary(number) && span->flags & FLAG_GUARDED && span->kind != BESOM_DATA)
            marker_push(marker, WORK_RESCAN_PLAIN + span->kind,
                        (struct range){ span_start(span), span_start(span) + SPAN_BYTES });
    }
    large_visit_all(queue_if_guarded, marker);
}

/* Short ranges turn into items at once, so that those can be scanned in batches. */
static void found_written(struct marker *marker, unsigned kind, struct range range)
{
    if (range_size(range) <= 16 * KIB)
        rescan_marked(marker, kind, range);
    else
        marker_push(marker, WORK_RESCAN_PLAIN + kind, range);
}

static void found_pages(struct range range, void *context)
{
    struct marker *marker = context;
    marker->written_bytes += range_size(range);
    found_written(marker, BESOM_PLAIN, range);
}

static void found_cards(struct range range, void *context)
{
    struct marker *marker = context;
    /* Most dirty cards lie in the nursery, where nothing is marked. */
    if (search.young && range_contains(heap_small_area(), range.start) &&
        !(span_summary(span_number_at(range.start)) & SUMMARY_OLD))
        return;
    found_written(marker, BESOM_TRACKED, range);
}

static void found_roots(struct range range, enum root_access access, void *context)
{
    struct marker *marker = context;
    (void)access;
    marker->written_bytes += range_size(range);
    marker_push(marker, WORK_ROOT, range);
}

static void forget(struct range range, void *unused)
{
    (void)range;
    (void)unused;
}

/* A harvest holds the kernel's lock on the address space, and the next would take it again before a
 * waiting mmap or mprotect woke. Linux lets that go on for 4 ms. */
static void make_way_for_the_program(struct marker *marker)
{
    if (marker->harvest_streak >= STREAK_TIME_MOST && !search.in_pause)
        while (clock_now() - marker->harvest_end < GAP_TIME)
            processor_relax();
    if (clock_now() - marker->harvest_end >= GAP_TIME)
        marker->harvest_streak = 0;
}

static void harvest_pages(struct marker *marker, struct range range, range_visitor *found)
{
    make_way_for_the_program(marker);
    uint64_t start = clock_now();
    dirty_harvest_heap(range, found, marker);
    marker->harvest_end = clock_now();
    marker->harvest_streak += marker->harvest_end - start;
}

void rescan_harvest(struct marker *marker, enum work_type type, struct range range)
{
    if (type == WORK_HARVEST_CARDS || type == WORK_CLEAN_CARDS)
        dirty_harvest_cards(range, type == WORK_CLEAN_CARDS ? forget : found_cards, marker);
    else if (type == WORK_HARVEST_PAGES || type == WORK_CLEAN_PAGES)
        harvest_pages(marker, range, type == WORK_CLEAN_PAGES ? forget : found_pages);
    else if (!root_memory_harvest(found_roots, marker))
        rescan_missed_roots = true;
}

/* Queues the part of some marked blocks that was written, and a little more at each end: a pointer
 * at an odd offset can straddle the edge. */
static void push_written(struct marker *marker, unsigned scan, struct range blocks,
                         struct range written)
{
    size_t edge = scan == SCAN_WORDS ? 0 : OVERLAP_BYTES;
    struct range part =
        range_overlap(blocks, (struct range){ written.start - edge, written.end + edge });
    if (range_size(part))
        marker_push_contents(marker, scan, part);
}

/* Neighbouring marked blocks go as one item. */
static void rescan_span(struct marker *marker, const struct span *span, struct range written)
{
    size_t limit = size_min(span_slot_at(span, written.end - 1) + 1, span->capacity);
    size_t end = span_slot_at(span, written.start);
    for (size_t first;
         (first = bytes_find(span->states, end, limit, 0xff, heap.marked, true)) < limit;) {
        end = bytes_find(span->states, first + 1, limit, 0xff, heap.marked, false);
        push_written(
            marker, span->scan,
            (struct range){ span_slot_range(span, first).start, span_slot_range(span, end).start },
            written);
    }
}

static void rescan_large(struct marker *marker, unsigned kind, struct range range)
{
    for (uintptr_t at = range.start; at < range.end;) {
        const struct large *block = large_at(at);
        struct range whole =
            block ? range_overlap(large_range(block), heap_large_area()) : (struct range){ 0, 0 };
        if (block && LOAD_RELAXED(block->state) == heap.marked && LOAD_RELAXED(block->kind) == kind)
            push_written(marker, large_scan_method(block), whole, range);
        at = range_contains(whole, at) ? whole.end : align_up(at + 1, PAGE_BYTES);
    }
}

void rescan_marked(struct marker *marker, unsigned kind, struct range range)
{
    if (range.start >= heap.large_start) {
        rescan_large(marker, kind, range);
        return;
    }
    for (uintptr_t at = range.start; at < range.end; at = align_up(at + 1, SPAN_BYTES))
        if (span_summary(span_number_at(at)) & 1U << kind)
            rescan_span(marker, &heap.spans[span_number_at(at)],
                        (struct range){ at, size_min(range.end, align_up(at + 1, SPAN_BYTES)) });
}
