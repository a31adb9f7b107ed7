#include "api/libgc_bridge.h"

#include "alloc/allocate.h"
#include "alloc/free.h"
#include "collect/collection.h"
#include "collect/schedule.h"
#include "collect/stats.h"
#include "mark/helpers.h"
#include "os/region.h"
#include "process/hooks.h"
#include "process/process.h"
#include "roots/dead_stack.h"
#include "weak/added_roots.h"
#include "weak/uncollectable.h"

#include <sys/resource.h>

/* Loaded after libc, Besom sees neither pthread_atfork nor longjmp. So its handlers must go in
 * before any client's constructor runs. And no client can keep live frames below its stack pointer,
 * since libgc never looks there. */
static void attach(bool (*objects)(void))
{
    schedule_obey(objects);
    process_register_fork_handlers();
    dead_stacks_trust();
}

static bool is_limited(enum __rlimit_resource resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

static void check_limits(void)
{
    if (process_has_started() && !window_is_tight() && !schedule_is_forbidden() &&
        (is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA)))
        process_before_address_limit();
}

static uintptr_t start_of(const void *address)
{
    struct block block;
    return block_find((uintptr_t)address, &block) &&
                   LOAD_RELAXED(*block.state) & (STATES_ALLOCATED | STATE_HELD)
               ? block.range.start
               : 0;
}

static struct block_facts describe(const void *pointer)
{
    struct block block;
    if (!block_find((uintptr_t)pointer, &block))
        return (struct block_facts){ 0 };
    return (struct block_facts){ block_usable_size(&block), block.kind,
                                 block.flags & FLAG_ANNOTATED && uncollectable_exist() &&
                                     uncollectable_includes(block.range.start) };
}

static struct block_facts describe_and_free(void *pointer)
{
    struct block_facts facts = describe(pointer);
    free_block(pointer);
    return facts;
}

static void *resize(void *block, size_t size)
{
    return reallocate(block, size, ALLOCATOR_BESOM_ALLOC);
}

static bool advance(void)
{
    process_start();
    schedule_poll(0, 0);
    return collection_phase() == PHASE_SWEEPING ||
           (collection_phase() == PHASE_MARKING && helpers_are_running());
}

static void release_idle(void)
{
    process_start();
    heap_release(SIZE_MAX);
}

static uint64_t count_collections(void)
{
    return LOAD_RELAXED(stats.collections_full) + LOAD_RELAXED(stats.collections_young);
}

static struct heap_usage measure(void)
{
    size_t held = heap.occupied + heap.idle;
    size_t extent = range_size(heap_small_area()) + range_size(heap_large_area());
    size_t unused = thread_own_heap() ? thread_heap_unused_bytes(thread_own_heap()) : 0;
    return (struct heap_usage){ .held = held,
                                .returned = size_excess(extent, held),
                                .in_use = size_excess(heap.in_use, unused),
                                .reclaimed = heap.reclaimed };
}

static unsigned count_markers(void)
{
    process_start();
    return helpers_marker_count();
}

const struct libgc_bridge besom_private_libgc_v1 = {
    .attach = attach,
    .check_limits = check_limits,
    .start_of = start_of,
    .pin = uncollectable_add,
    .describe = describe,
    .free = describe_and_free,
    .reallocate = resize,
    .advance = advance,
    .release_idle = release_idle,
    .count_collections = count_collections,
    .measure = measure,
    .count_markers = count_markers,
    .add_roots = added_roots_add,
    .remove_roots = added_roots_remove,
    .signals = &annotation_signals,
    .exchange_finalizer = annotations_exchange_finalizer,
    .take_due = annotations_take_due,
    .add_link = disappearing_link_add,
    .move_link = disappearing_link_move,
    .remove_link = disappearing_link_remove,
};
