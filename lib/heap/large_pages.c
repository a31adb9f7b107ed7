#include "heap/large_pages.h"

#include "heap/tags.h"
#include "os/region.h"

enum {
    BINS_PER_DOUBLING = 8,
    BIN_COUNT = 256,
    /* A run may be too short or in a shunned place, so only a bin's first few are tried. */
    TRIES_PER_BIN = 8,
    /* Growing, and cutting both ends off a run, each take a record. */
    RECORDS_PER_REQUEST = 4,
};

#define GROWTH_BYTES MIB

static struct {
    struct link bins[BIN_COUNT]; /* free runs by size; set up when first filled */
    uint64_t filled_bins[BIN_COUNT / 64];
    struct link dirty_runs; /* newest first */
    struct link spare_records;
    size_t record_count; /* record 0 stays empty, and owns the pages that have no other owner */
} pages;

void large_pages_init(void)
{
    list_init(&pages.dirty_runs);
    list_init(&pages.spare_records);
    pages.record_count = 1;
}

static bool reserve_records(void)
{
    return region_commit(REGION_LARGE_RECORDS,
                         (pages.record_count + RECORDS_PER_REQUEST) * sizeof(struct large));
}

static struct large *record_create(uintptr_t start, size_t size)
{
    struct large *run;
    if (list_is_empty(&pages.spare_records)) {
        run = &heap.large_records[pages.record_count++];
    } else {
        run = LIST_ENTRY(pages.spare_records.next, struct large, link);
        run->link.next->previous = &pages.spare_records;
        pages.spare_records.next = run->link.next;
    }
    *run = (struct large){ .start = start, .size = size };
    return run;
}

static void record_destroy(struct large *run)
{
    STORE_RELAXED(run->size, 0);
    list_push(&pages.spare_records, &run->link);
}

static uint32_t *owner_at(uintptr_t address)
{
    return &heap.page_owners[large_page_at(address)];
}

static uint32_t number_of(const struct large *run)
{
    return (uint32_t)(run - heap.large_records);
}

static size_t bin_of(size_t size)
{
    size_t count = size >> PAGE_SHIFT;
    if (count < BINS_PER_DOUBLING)
        return count;
    size_t doublings = (size_t)(__builtin_clzl(BINS_PER_DOUBLING) - __builtin_clzl(count));
    return doublings * BINS_PER_DOUBLING + (count >> doublings);
}

static bool bin_is_filled(size_t bin)
{
    return pages.filled_bins[bin / 64] >> bin % 64 & 1;
}

static void insert_free(struct large *run)
{
    size_t bin = bin_of(run->size);
    if (!bin_is_filled(bin))
        list_init(&pages.bins[bin]);
    pages.filled_bins[bin / 64] |= (uint64_t)1 << bin % 64;
    list_push(&pages.bins[bin], &run->link);
    if (run->dirty_pages)
        list_push(&pages.dirty_runs, &run->dirty_link);
    uint32_t *first = owner_at(run->start);
    uint32_t *last = owner_at(run->start + run->size - 1);
    STORE_RELAXED(*first, (*first & PAGE_DIRTY) | number_of(run));
    STORE_RELAXED(*last, (*last & PAGE_DIRTY) | number_of(run));
}

static void remove_free(struct large *run)
{
    size_t bin = bin_of(run->size);
    list_remove(&run->link);
    if (list_is_empty(&pages.bins[bin]))
        pages.filled_bins[bin / 64] &= ~((uint64_t)1 << bin % 64);
    if (run->dirty_pages)
        list_remove(&run->dirty_link);
}

/* The address must be in the first or last page of a run, or outside every run. */
static struct large *free_run_at(uintptr_t address)
{
    if (!range_contains(heap_large_area(), address))
        return NULL;
    struct large *run = &heap.large_records[*owner_at(address) & ~PAGE_DIRTY];
    return run->size && run->state == STATE_FREE ? run : NULL;
}

static void absorb(struct large *run, struct large *neighbour)
{
    if (!neighbour)
        return;
    remove_free(neighbour);
    run->start = size_min(run->start, neighbour->start);
    run->size += neighbour->size;
    run->dirty_pages += neighbour->dirty_pages;
    record_destroy(neighbour);
}

static struct large *insert_merged(struct large *run)
{
    absorb(run, free_run_at(run->start + run->size));
    absorb(run, free_run_at(run->start - 1));
    insert_free(run);
    return run;
}

/* Adds at least that many bytes, `gap` past the area's end, and returns the free run there. */
static struct large *extend_area(size_t gap, size_t size)
{
    size_t start = size_max(heap.large_extent, PAGE_BYTES) + gap;
    size_t end = align_up(start + size, window_is_tight() ? PAGE_BYTES : GROWTH_BYTES);
    if (!region_commit(REGION_LARGE_BLOCKS, end) ||
        !region_commit(REGION_PAGE_OWNERS, (end >> PAGE_SHIFT) * sizeof(uint32_t)))
        return NULL;
    __atomic_store_n(&heap.large_extent, end, __ATOMIC_RELEASE);
    return insert_merged(record_create(heap.large_start + start, end - start));
}

static struct large *grow(size_t size)
{
    uintptr_t end = heap_large_area().end;
    size_t to_boundary = align_up(end, BOUNDARY_BYTES) - end;
    if (to_boundary < size && size <= AVOIDED_BYTES)
        return extend_area(to_boundary + AVOIDED_BYTES, size);
    const struct large *last = free_run_at(end - 1);
    uintptr_t wanted_end = tags_skip_shunned(last ? last->start : end, size) + size;
    return extend_area(0, size_max(size_excess(wanted_end, end), PAGE_BYTES));
}

static bool fits(const struct large *run, size_t size)
{
    return run->size >= size && tags_skip_shunned(run->start, size) + size <= large_range(run).end;
}

static struct large *find_in_bin(size_t bin, size_t size)
{
    struct link *link = pages.bins[bin].next;
    for (int i = 0; i < TRIES_PER_BIN && link != &pages.bins[bin]; i++, link = link->next)
        if (fits(LIST_ENTRY(link, struct large, link), size))
            return LIST_ENTRY(link, struct large, link);
    return NULL;
}

static struct large *find_fit(size_t size)
{
    struct large *run = NULL;
    for (size_t bin = bin_of(size); !run && bin < BIN_COUNT;) {
        uint64_t filled = pages.filled_bins[bin / 64] >> bin % 64;
        if (filled & 1)
            run = find_in_bin(bin++, size);
        else
            bin = filled ? bin + (size_t)__builtin_ctzll(filled) : align_up(bin + 1, 64);
    }
    return run;
}

/* Counts the dirty pages of a range, and gives the least range that covers them. */
static size_t survey(struct range range, struct range *dirty)
{
    size_t count = 0;
    *dirty = (struct range){ range.end, range.start };
    for (uintptr_t page = range.start; page < range.end; page += PAGE_BYTES) {
        if (*owner_at(page) & PAGE_DIRTY) {
            *dirty = (struct range){ size_min(dirty->start, page), page + PAGE_BYTES };
            count++;
        }
    }
    return count;
}

/* Takes `wanted` out of a free run and gives its pages to `owner`. */
static bool cut_out(struct large *run, struct range wanted, const struct large *owner,
                    struct range *dirty)
{
    size_t dirty_pages = survey(wanted, dirty);
    if (dirty_pages < range_size(wanted) >> PAGE_SHIFT && !heap_reacquire_pages(wanted))
        return false;
    remove_free(run);
    if (run->start < wanted.start) {
        struct large *before = record_create(run->start, wanted.start - run->start);
        before->dirty_pages = survey(large_range(before), &(struct range){ 0 });
        run->dirty_pages -= before->dirty_pages;
        insert_free(before);
    }
    run->size = large_range(run).end - wanted.end;
    run->start = wanted.end;
    run->dirty_pages -= dirty_pages;
    if (run->size)
        insert_free(run);
    else
        record_destroy(run);
    for (uintptr_t page = wanted.start; page < wanted.end; page += PAGE_BYTES)
        STORE_RELAXED(*owner_at(page), number_of(owner) | PAGE_DIRTY);
    heap.idle -= dirty_pages << PAGE_SHIFT;
    heap.occupied += range_size(wanted);
    return true;
}

struct large *large_pages_take(size_t size, size_t alignment, struct range *dirty)
{
    if (!reserve_records())
        return NULL;
    size_t padded = size + alignment - PAGE_BYTES;
    struct large *run = find_fit(padded);
    if (!run)
        run = grow(padded);
    if (!run)
        return NULL;
    /* A marker may shun another place at any time. */
    uintptr_t start =
        size_min(tags_skip_shunned(run->start, padded), large_range(run).end - padded);
    struct large *block = record_create(align_up(start, alignment), size);
    if (cut_out(run, large_range(block), block, dirty))
        return block;
    record_destroy(block);
    return NULL;
}

void large_pages_give(struct large *run)
{
    STORE_RELAXED(run->state, STATE_FREE);
    run->dirty_pages = run->size >> PAGE_SHIFT;
    heap.occupied -= run->size;
    heap.idle += run->size;
    insert_merged(run);
}

static bool lengthen(struct large *run, size_t size, struct range *dirty)
{
    struct range wanted = { run->start + run->size, run->start + size };
    struct large *next = free_run_at(wanted.start);
    uintptr_t free_end = next ? large_range(next).end : wanted.start;
    if (free_end < wanted.end)
        next = free_end == heap_large_area().end ? extend_area(0, wanted.end - free_end) : NULL;
    return next && cut_out(next, wanted, run, dirty);
}

bool large_pages_resize(struct large *run, size_t size, struct range *dirty)
{
    size_t old_size = run->size;
    if (!reserve_records() || (size > old_size && !lengthen(run, size, dirty)))
        return false;
    STORE_RELAXED(run->size, size);
    if (size < old_size)
        large_pages_give(record_create(run->start + size, old_size - size));
    return true;
}

static bool is_dirty(uintptr_t page)
{
    return *owner_at(page) & PAGE_DIRTY;
}

/* Releases from the run's end, because blocks are cut from its start. */
static size_t release_from(struct large *run, size_t most_pages)
{
    size_t wanted = size_min(most_pages, run->dirty_pages);
    struct range around = large_range(run);
    for (uintptr_t at = around.end, left = wanted; left > 0;) {
        while (!is_dirty(at - PAGE_BYTES))
            at -= PAGE_BYTES;
        uintptr_t end = at;
        for (; left > 0 && is_dirty(at - PAGE_BYTES); left--, run->dirty_pages--) {
            at -= PAGE_BYTES;
            STORE_RELAXED(*owner_at(at), *owner_at(at) & ~PAGE_DIRTY);
        }
        around.start = run->dirty_pages ? at : run->start;
        heap_release_pages((struct range){ at, end }, around);
    }
    if (run->dirty_pages == 0)
        list_remove(&run->dirty_link);
    heap.idle -= wanted << PAGE_SHIFT;
    return wanted;
}

size_t large_pages_release(size_t bytes)
{
    size_t wanted = bytes >> PAGE_SHIFT;
    size_t released = 0;
    lock_take(LOCK_LARGE);
    while (released < wanted && !list_is_empty(&pages.dirty_runs))
        released += release_from(LIST_ENTRY(pages.dirty_runs.previous, struct large, dirty_link),
                                 wanted - released);
    lock_give(LOCK_LARGE);
    return released << PAGE_SHIFT;
}
