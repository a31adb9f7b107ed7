#include "heap/span_pool.h"

#include "arch/bytes.h"
#include "heap/span.h"
#include "os/region.h"

#include <string.h>

enum availability { TAKEN, IDLE, RELEASED };

static struct {
    uint8_t *availability; /* one for each span */
    size_t count[RELEASED + 1];
    size_t lowest[RELEASED + 1]; /* no span with that availability lies below */
} pool;

static bool commit_spans(size_t count)
{
    size_t bytes = count + sizeof(bytes16);
    pool.availability = region_start(REGION_SPAN_AVAILABILITY);
    return region_commit(REGION_SPANS, count * sizeof(struct span)) &&
           region_commit(REGION_FREE_CHECKS, count * sizeof(struct free_check)) &&
           region_commit(REGION_SPAN_SUMMARIES, bytes) &&
           region_commit(REGION_SPAN_AVAILABILITY, bytes) &&
           region_commit_dense(REGION_SMALL_BLOCKS, count * SPAN_BYTES);
}

static size_t grow(void)
{
    ASSERT_HELD(LOCK_SPAN_POOL);
    size_t number = size_max(span_count(), 1);
    if ((heap.small_start + number * SPAN_BYTES) % BOUNDARY_BYTES == 0)
        number += AVOIDED_BYTES / SPAN_BYTES;
    if (!commit_spans(number + 1))
        return 0;
    __atomic_store_n(&heap.small_extent, (number + 1) * SPAN_BYTES, __ATOMIC_RELEASE);
    return number;
}

static struct range spans_from(size_t first, size_t end)
{
    return (struct range){ span_start(&heap.spans[first]), span_start(&heap.spans[end]) };
}

static void set_availability(size_t first, size_t count, enum availability availability)
{
    pool.count[pool.availability[first]] -= count;
    pool.count[availability] += count;
    pool.lowest[availability] = size_min(pool.lowest[availability], first);
    memset(pool.availability + first, (int)availability, count);
}

static size_t take_lowest(enum availability availability)
{
    size_t number = bytes_find(pool.availability, pool.lowest[availability], span_count(), 0xff,
                               availability, true);
    pool.lowest[availability] = number;
    if (availability == RELEASED && !heap_reacquire_pages(spans_from(number, number + 1)))
        return 0;
    if (availability == IDLE)
        heap.idle -= SPAN_BYTES;
    set_availability(number, 1, TAKEN);
    return number;
}

size_t span_pool_take(bool *is_zero)
{
    lock_take(LOCK_SPAN_POOL);
    *is_zero = pool.count[IDLE] == 0;
    size_t number = pool.count[IDLE]       ? take_lowest(IDLE)
                    : pool.count[RELEASED] ? take_lowest(RELEASED)
                                           : grow();
    if (number)
        heap.occupied += SPAN_BYTES;
    lock_give(LOCK_SPAN_POOL);
    return number;
}

void span_pool_give(size_t number)
{
    lock_take(LOCK_SPAN_POOL);
    set_availability(number, 1, IDLE);
    heap.occupied -= SPAN_BYTES;
    heap.idle += SPAN_BYTES;
    lock_give(LOCK_SPAN_POOL);
}

/* Those spans and their released neighbours, as far as matters for a hole. */
static struct range with_released_neighbours(size_t first, size_t end)
{
    size_t reach = window_is_tight() ? heap_hole_bytes_least() / SPAN_BYTES : 0;
    for (size_t left = reach; left > 0 && pool.availability[first - 1] == RELEASED; left--)
        first--;
    for (size_t left = reach; left > 0 && pool.availability[end] == RELEASED; left--)
        end++;
    return spans_from(first, end);
}

/* Releases up to `most` adjacent idle spans from below *end, moves *end past them, and counts. */
static size_t release_highest(size_t *end, size_t most)
{
    const uint8_t *last = memrchr(pool.availability, IDLE, *end);
    if (!last)
        return 0;
    size_t first = (size_t)(last - pool.availability);
    size_t count = 1;
    for (; count < most && pool.availability[first - 1] == IDLE; count++)
        first--;
    *end = first;
    heap_release_pages(spans_from(first, first + count),
                       with_released_neighbours(first, first + count));
    set_availability(first, count, RELEASED);
    heap.idle -= count * SPAN_BYTES;
    return count;
}

size_t span_pool_release(size_t bytes)
{
    lock_take(LOCK_SPAN_POOL);
    size_t wanted = size_min(bytes / SPAN_BYTES, pool.count[IDLE]);
    size_t released = 0;
    for (size_t end = span_count(), count = 1; released < wanted && count; released += count)
        count = release_highest(&end, wanted - released);
    lock_give(LOCK_SPAN_POOL);
    return released * SPAN_BYTES;
}
