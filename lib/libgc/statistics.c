/* Allocation's fast path counts nothing. What has been allocated is what is in use, has been
 * reclaimed or has been freed. */
#include "libgc/layer.h"

#include <string.h>
#include <sys/single_threaded.h>

/* The layout that GC_get_prof_stats fills. */
struct profile {
    size_t obtained, free_or_returned, returned;
    size_t allocated_since, allocated_before;
    size_t uncollectable, collections, extra_markers;
    size_t reclaimed_since, reclaimed_before, freed_since;
    size_t obtained_again;
};

size_t GC_gc_no;

/* Totals in bytes. Each is read and changed on its own, so they may disagree for a moment. */
static size_t freed;
static size_t declared, declared_free; /* by GC_incr_bytes_allocd and GC_incr_bytes_freed */
static size_t allocated_most; /* keeps the total from shrinking while a sweep moves the counters */
static size_t allocated_before, freed_before, reclaimed_before; /* the last collection */
static size_t reclaimed_at_last_look;

/* Room that the program has asked for counts as held, though its pages come only when used. */
static struct heap_usage measure(void)
{
    struct heap_usage usage = bridge.measure();
    size_t promised = size_excess(pace_least_heap(), usage.held);
    usage.held += promised;
    usage.returned = size_excess(usage.returned, promised);
    return usage;
}

void statistics_note_free(size_t size)
{
    if (__libc_single_threaded)
        freed += size;
    else
        __atomic_fetch_add(&freed, size, __ATOMIC_RELAXED);
}

static size_t allocated(struct heap_usage usage)
{
    size_t total = usage.in_use + usage.reclaimed + LOAD_RELAXED(freed) + LOAD_RELAXED(declared);
    size_t most = LOAD_RELAXED(allocated_most);
    while (most < total && !__atomic_compare_exchange_n(&allocated_most, &most, total, true,
                                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
    return size_max(most, total);
}

void statistics_catch_up(void)
{
    size_t collections = bridge.count_collections();
    if (LIKELY(LOAD_RELAXED(GC_gc_no) == collections))
        return;
    struct heap_usage usage = measure();
    STORE_RELAXED(GC_gc_no, collections);
    STORE_RELAXED(allocated_before, allocated(usage));
    STORE_RELAXED(freed_before, LOAD_RELAXED(freed) + LOAD_RELAXED(declared_free));
    STORE_RELAXED(reclaimed_before,
                  __atomic_exchange_n(&reclaimed_at_last_look, usage.reclaimed, __ATOMIC_RELAXED));
}

static struct profile profile_now(void)
{
    statistics_catch_up();
    struct heap_usage usage = measure();
    struct profile now = {
        .obtained = usage.held + usage.returned,
        .free_or_returned = size_excess(usage.held, usage.in_use) + usage.returned,
        .returned = usage.returned,
        .allocated_before = LOAD_RELAXED(allocated_before),
        .uncollectable = GC_get_non_gc_bytes(),
        .collections = LOAD_RELAXED(GC_gc_no),
        .reclaimed_before = LOAD_RELAXED(reclaimed_before),
        .freed_since = size_excess(LOAD_RELAXED(freed) + LOAD_RELAXED(declared_free),
                                   LOAD_RELAXED(freed_before)),
        .obtained_again = usage.held + usage.returned,
    };
    now.allocated_since = size_excess(allocated(usage), now.allocated_before);
    now.reclaimed_since = size_excess(usage.reclaimed, now.reclaimed_before);
    return now;
}

/* Fields that a later libgc has added read as all ones. */
size_t GC_get_prof_stats(void *out, size_t size)
{
    struct profile now = profile_now();
    now.extra_markers = (size_t)GC_get_parallel();
    size_t filled = size_min(size, sizeof now);
    memset(mempcpy(out, &now, filled), 0xff, size - filled);
    return filled;
}

size_t GC_get_prof_stats_unsafe(void *out, size_t size)
{
    return GC_get_prof_stats(out, size);
}

void GC_incr_bytes_allocd(size_t size)
{
    __atomic_fetch_add(&declared, size, __ATOMIC_RELAXED);
    bridge.add_pressure(size);
}

void GC_incr_bytes_freed(size_t size)
{
    __atomic_fetch_add(&declared_free, size, __ATOMIC_RELAXED);
}

static void give(size_t *out, size_t value)
{
    if (out)
        *out = value;
}

void GC_get_heap_usage_safe(size_t *heap_size, size_t *free_bytes, size_t *unmapped,
                            size_t *since_collection, size_t *total)
{
    struct profile now = profile_now();
    give(heap_size, now.obtained - now.returned);
    give(free_bytes, now.free_or_returned - now.returned);
    give(unmapped, now.returned);
    give(since_collection, now.allocated_since);
    give(total, now.allocated_before + now.allocated_since);
}

size_t GC_get_gc_no(void)
{
    return bridge.count_collections();
}

size_t GC_get_heap_size(void)
{
    return measure().held;
}

size_t GC_get_free_bytes(void)
{
    struct heap_usage usage = measure();
    return size_excess(usage.held, usage.in_use);
}

size_t GC_get_unmapped_bytes(void)
{
    return measure().returned;
}

size_t GC_get_obtained_from_os_bytes(void)
{
    return profile_now().obtained;
}

size_t GC_get_memory_use(void)
{
    return measure().in_use;
}

size_t GC_get_total_bytes(void)
{
    return allocated(measure());
}

size_t GC_get_bytes_since_gc(void)
{
    return profile_now().allocated_since;
}

size_t GC_get_expl_freed_bytes_since_gc(void)
{
    return profile_now().freed_since;
}

int GC_get_parallel(void)
{
    return (int)bridge.count_markers() - 1;
}
