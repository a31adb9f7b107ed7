#include "heap/heap.h"

#include "heap/central.h"
#include "heap/large_pages.h"
#include "heap/span_pool.h"
#include "os/region.h"

struct heap heap;

void heap_init(void)
{
    heap.small_start = (uintptr_t)region_start(REGION_SMALL_BLOCKS);
    heap.large_start = (uintptr_t)region_start(REGION_LARGE_BLOCKS);
    heap.spans = region_start(REGION_SPANS);
    heap.summaries = region_start(REGION_SPAN_SUMMARIES);
    heap.free_checks = region_start(REGION_FREE_CHECKS);
    heap.page_owners = region_start(REGION_PAGE_OWNERS);
    heap.large_records = region_start(REGION_LARGE_RECORDS);
    heap.marked = STATE_EVEN;
    heap.first_guarded_page = SIZE_MAX;
    central_init();
    large_init();
}

/* In this order, so that in_use never falls short. */
void heap_add_pressure(size_t bytes)
{
    bytes = size_min(bytes, size_excess(BLOCK_BYTES_LIMIT, heap.pressure));
    heap.in_use += bytes;
    heap.pressure += bytes;
}

void heap_relieve_pressure(void)
{
    size_t bytes = atomic_exchange(&heap.pressure, 0);
    heap.in_use -= bytes;
    heap.swept += bytes;
}

size_t heap_release(size_t bytes)
{
    size_t released = large_pages_release(bytes);
    return released + span_pool_release(size_excess(bytes, released));
}

/* Each hole splits a mapping, and the kernel allows a process only so many. */
size_t heap_hole_bytes_least(void)
{
    const size_t holes_most = 2048;
    return size_max(128 * KIB,
                    (range_size(heap_small_area()) + range_size(heap_large_area())) / holes_most);
}

/* A marker may still read what was freed while it ran. */
void heap_release_pages(struct range pages, struct range around)
{
    if (!window_is_tight() || heap.marking || range_size(around) < heap_hole_bytes_least() ||
        !memory_unmap(around))
        memory_release(pages);
}

bool heap_reacquire_pages(struct range pages)
{
    return !window_is_tight() || memory_reacquire(pages);
}
