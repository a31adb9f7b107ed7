#include "mark/marker.h"

#include "arch/syscall.h"
#include "dirty/dirty.h"
#include "heap/block.h"
#include "mark/doubts.h"
#include "mark/procedures.h"
#include "mark/rescan.h"
#include "mark/scan.h"
#include "mark/shaped.h"
#include "os/clock.h"
#include "os/metadata.h"
#include "os/pagemap.h"
#include "roots/copy.h"

enum {
    /* The clock is read, and work offered to others, after this much. */
    CHECK_BYTES = 16384,
    /* Looking for marked blocks counts as scanning this much. */
    RESCAN_COST_BYTES = 256,
    SPARSE_PIECE_BYTES = 8 << 20,
    HALVED_BYTES_LEAST = 8 * PIECE_BYTES,
    SHARED_ROOTS = 64, /* are handed over at a time */
};

_Static_assert((int)SCAN_SHAPE == WORK_SHAPED, "a span's scan method is the type of its work");

struct marking marking;

static struct marker *_Atomic newest; /* changed by the collecting thread */
static _Atomic uint64_t era = 1;      /* a marker copies it before it decides how to read */

struct marker *marker_create(void)
{
    struct marker *marker = metadata_allocate(sizeof *marker);
    if (marker) {
        marker->top = marker->stack;
        marker->older = newest;
        newest = marker;
    }
    return marker;
}

void markers_catch_up(void)
{
    uint64_t now = ++era;
    for (const struct marker *marker = newest; marker; marker = marker->older)
        for (uint64_t seen; (seen = marker->era) && seen < now;)
            raw_syscall(SYS_sched_yield);
}

void markers_reset_after_fork(void)
{
    for (struct marker *marker = newest; marker; marker = marker->older)
        if (marker->era)
            marker->era = 0;
}

/* Gives away the older half, which is nearer the roots and so stands for more. */
void marker_spill(struct marker *marker)
{
    size_t count = (size_t)(marker->top - marker->stack);
    work_give(marker->stack, count / 2);
    memmove(marker->stack, marker->stack + count / 2, (count - count / 2) * sizeof(struct work));
    marker->top -= count / 2;
}

/* A long table is halved: were it given away whole, this marker would soon ask for it back. */
static void share(struct marker *marker)
{
    for (struct work *work = marker->stack; work < marker->top; work++) {
        struct range range = work_range(*work);
        enum work_type type = work_type(*work);
        if ((type > WORK_TRACKED && type != WORK_STOPPED_ROOT) ||
            range_size(range) < HALVED_BYTES_LEAST)
            continue;
        uintptr_t middle = range.start + align_down(range_size(range) / 2, PIECE_BYTES);
        struct work upper = work_of(type, (struct range){ middle, range.end });
        *work = work_of(type, (struct range){ range.start, middle + OVERLAP_BYTES });
        work_give(&upper, 1);
        return;
    }
    marker_spill(marker);
}

void marker_push_contents(struct marker *marker, unsigned scan, struct range range)
{
    enum work_type sparse = scan == SCAN_SHAPE ? WORK_SPARSE_SHAPED : WORK_SPARSE_PLAIN + scan;
    if (scan != SCAN_NOTHING)
        marker_push(marker, range_size(range) < SPARSE_BYTES_LEAST ? scan : sparse, range);
}

/* Scans what can be read of memory that may fault. Outside a pause that may be less than there is.
 * A root page then counts as written again, and every last pause scans the guarded blocks. */
static void scan_copy(struct marker *marker, struct range range, enum work_type type,
                      bool retry_later)
{
    while (range.start < range.end) {
        size_t wanted = size_min(range_size(range), sizeof marker->copy);
        struct range piece = { range.start, range.start + wanted };
        long copied = !retry_later && root_memory_is_open() ? (long)root_copy(marker->copy, piece)
                                                            : memory_copy(marker->copy, piece);
        if (copied < 0) {
            if (retry_later)
                marking.failed = true;
            return;
        }
        uintptr_t copy = (uintptr_t)marker->copy;
        scan_memory(marker, (struct range){ copy, copy + (size_t)copied }, range.start, type);
        if ((size_t)copied == wanted) {
            range.start += wanted == sizeof marker->copy ? COPY_BYTES : wanted;
            continue;
        }
        uintptr_t page = align_down(range.start + (size_t)copied, PAGE_BYTES);
        range.start = page + PAGE_BYTES;
        if (retry_later && page + PAGE_BYTES <= range.end)
            dirty_unprotect((struct range){ page, page + PAGE_BYTES });
    }
}

void marker_visit_root(struct range range, enum root_access access, void *context)
{
    struct marker *marker = context;
    range = (struct range){ align_down(range.start, sizeof(uintptr_t)),
                            align_up(range.end, sizeof(uintptr_t)) };
    marker->root_bytes += range_size(range);
    if (access == ROOT_DIRECT)
        scan_memory(marker, range, range.start, WORK_ROOT);
    else if (access == ROOT_COPY)
        scan_copy(marker, range, WORK_ROOT, false);
    else
        marker_push(marker, WORK_ROOT, range);
}

void marker_share_root(struct range range, enum root_access access, void *context)
{
    struct marker *marker = context;
    if (access != ROOT_DIRECT) {
        marker_visit_root(range, access, marker);
        return;
    }
    marker->root_bytes += range_size(range);
    marker_push(marker, WORK_STOPPED_ROOT,
                (struct range){ align_down(range.start, sizeof(uintptr_t)),
                                align_up(range.end, sizeof(uintptr_t)) });
    if (marker->top - marker->stack >= SHARED_ROOTS) {
        work_give(marker->stack, (size_t)(marker->top - marker->stack));
        marker->top = marker->stack;
    }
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

static ALWAYS_INLINE bool is_near_guards(struct range range)
{
    return range.end >> PAGE_SHIFT >= heap.first_guarded_page &&
           range.start >> PAGE_SHIFT < heap.end_guarded_page;
}

static bool is_guarded(struct range range)
{
    struct block first;
    struct block last;
    return is_near_guards(range) &&
           ((block_find(range.start, &first) && first.flags & FLAG_GUARDED) ||
            (block_find(range.end - 1, &last) && last.flags & FLAG_GUARDED));
}

static void scan_sparse(struct marker *marker, struct work work, enum work_type type)
{
    struct range range = first_piece(marker, work, SPARSE_PIECE_BYTES, OVERLAP_BYTES);
    struct range pages = { align_down(range.start, PAGE_BYTES), align_up(range.end, PAGE_BYTES) };
    struct sparse_scan sparse = { marker, type, range, 0 };
    /* The program may have mapped a file over a guarded block. */
    if (is_guarded(range) || !pagemap_visit_private(pages, push_resident, &sparse))
        pages_visit_resident(pages, true, push_resident, &sparse);
    marker->untouched_bytes += size_excess(range_size(range), sparse.found_bytes);
    marker->check_now = true;
}

static void scan_contents(struct marker *marker, struct work work)
{
    struct range range = first_piece(marker, work, PIECE_BYTES, OVERLAP_BYTES);
    if (UNLIKELY(is_guarded(range)))
        scan_copy(marker, range, work_type(work), false);
    else
        scan_memory(marker, range, range.start, work_type(work));
}

/* False if there is nothing else to look for in them. */
static bool meet_procedures(struct marker *marker, struct range range)
{
    struct block block;
    if (!block_find(range.start, &block) || !block.shape || !block.shape->procedure)
        return true;
    bool has_more = block.shape->hides_only_guests;
    do
        if (block.range.start >= range.start && block.shape && block.shape->procedure)
            procedures_meet(marker, &block);
    while (!block.large && block.range.end < range.end && block_find(block.range.end, &block));
    return has_more;
}

static bool may_join_batch(const struct marker *marker, size_t count)
{
    struct block block;
    return marker->top > marker->stack && work_type(marker->top[-1]) == WORK_SHAPED &&
           count <= MARKER_FOUND_MOST - PIECE_BYTES &&
           !(shapes_have_procedures() && block_find(marker->top[-1].start, &block) && block.shape &&
             block.shape->procedure);
}

/* The shaped items that lie below it go in the same batch. A guarded block counts as plain. */
static void scan_shaped(struct marker *marker, struct work work)
{
    /* The procedure's own calls use marker->found, so they come first. */
    if (shapes_have_procedures() && !meet_procedures(marker, work_range(work)))
        return;
    if (work_type(work) == WORK_SPARSE_SHAPED) {
        scan_sparse(marker, work, WORK_SHAPED);
        return;
    }
    size_t count = 0;
    for (size_t items = 1;; items++, work = *--marker->top) {
        struct range range = first_piece(marker, work, PIECE_BYTES, OVERLAP_BYTES);
        if (UNLIKELY(is_guarded(range))) {
            marker_push(marker, WORK_PLAIN, range);
            break;
        }
        if (UNLIKELY(marking.observer))
            marking.observer(range, range.start, false);
        marker->scanned_bytes += range_size(range);
        count = shaped_find(marker, range, count);
        if (items == BATCH_ITEMS || !may_join_batch(marker, count))
            break;
    }
    scan_mark_found(marker, count);
}

NOINLINE static void do_work(struct marker *marker, struct work work)
{
    enum work_type type = work_type(work);
    if (type <= WORK_TRACKED) {
        scan_contents(marker, work);
    } else if (type <= WORK_SPARSE_TRACKED) {
        scan_sparse(marker, work, type - WORK_SPARSE_PLAIN);
    } else if (type >= WORK_SHAPED) {
        scan_shaped(marker, work);
    } else if (type == WORK_ROOT) {
        scan_copy(marker, first_piece(marker, work, COPY_BYTES, OVERLAP_BYTES), WORK_ROOT, true);
    } else if (type == WORK_STOPPED_ROOT) {
        struct range piece = first_piece(marker, work, COPY_BYTES, OVERLAP_BYTES);
        scan_memory(marker, piece, piece.start, WORK_ROOT);
    } else if (type <= WORK_RESCAN_TRACKED) {
        /* Pieces of a large block must be big enough to be scanned as sparse. */
        size_t size = work.start < heap.large_start ? SPAN_BYTES : SPARSE_PIECE_BYTES;
        rescan_marked(marker, type - WORK_RESCAN_PLAIN, first_piece(marker, work, size, 0));
        marker->scanned_bytes += RESCAN_COST_BYTES;
    } else if (type == WORK_SETTLE_DOUBTS) {
        doubts_settle(marker, first_piece(marker, work, DOUBTS_PIECE_BYTES, 0));
    } else {
        uint64_t start = clock_now();
        rescan_harvest(marker, type, first_piece(marker, work, HARVEST_PIECE_BYTES, 0));
        marking.harvest_time += clock_now() - start;
        marker->check_now = true;
    }
}

/* How many items at the top of the stack may go in one batch, which reads them directly. */
static size_t batch_items(const struct marker *marker)
{
    size_t most = size_min((size_t)(marker->top - marker->stack), BATCH_ITEMS);
    if (UNLIKELY(marking.witness))
        return 0;
    if (LIKELY(!heap.any_guarded))
        return most;
    size_t count = 0;
    for (const struct work *work = marker->top - 1;
         count < most && !(is_near_guards(work_range(*work)) && is_guarded(work_range(*work)));
         work--)
        count++;
    return count;
}

static void step(struct marker *marker)
{
    /* Roots do not wait for each other, and a concurrent marking would only read them twice. */
    marker->steps += work_type(marker->top[-1]) != WORK_STOPPED_ROOT;
    if (scan_batch(marker, batch_items(marker)))
        return;
    marker_publish_marks();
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
    add_total(&marking.steps, &marker->steps);
    add_total(&marking.root_bytes, &marker->root_bytes);
    add_total(&marking.written_bytes, &marker->written_bytes);
    add_total(&marking.untouched_bytes, &marker->untouched_bytes);
}

static bool refill(struct marker *marker)
{
    marker->top += work_take(marker->stack, MARKER_STACK_ITEMS / 8, &marker->busy);
    return marker->top > marker->stack;
}

static bool must_rest(const struct marker *marker, uint64_t deadline)
{
    return work_is_recalled() || (marker->dismissal && *marker->dismissal) ||
           (deadline != NO_DEADLINE && clock_now() >= deadline);
}

void marker_drain(struct marker *marker, uint64_t deadline)
{
    while (deadline && (marker->top > marker->stack || refill(marker))) {
        /* Both this and the loads of the guards that follow it must be sequentially consistent. */
        if (marker->era != era)
            marker->era = era;
        /* It might wait for a page that this very thread serves. The last pause gives up. */
        if (heap.marking && dirty_has_rival())
            marker->top = marker->stack;
        while (marker->top > marker->stack && marker->scanned_bytes < CHECK_BYTES &&
               !marker->check_now)
            step(marker);
        report(marker);
        if (must_rest(marker, deadline))
            break;
        if (marker->top > marker->stack + 1 && work_is_wanted())
            share(marker);
    }
    marker->era = 0;
    report(marker);
    work_rest(marker->stack, (size_t)(marker->top - marker->stack), &marker->busy);
    marker->top = marker->stack;
}
