#include "api/libgc_bridge.h"

#include "alloc/allocate.h"
#include "api/libgc_guests.h"
#include "base/options.h"
#include "collect/collection.h"
#include "collect/schedule.h"
#include "collect/stats.h"
#include "collect/turn.h"
#include "mark/exclusions.h"
#include "mark/helpers.h"
#include "os/region.h"
#include "os/signal_mask.h"
#include "process/hooks.h"
#include "process/process.h"
#include "roots/dead_stack.h"
#include "weak/added_roots.h"
#include "weak/uncollectable.h"
#include "world/world.h"

#include <sys/resource.h>

/* Loaded after libc, Besom sees neither pthread_atfork nor longjmp. So its handlers must go in
 * before any client's constructor runs. And no client can keep live frames below its stack pointer,
 * since libgc never looks there. */
static void attach(bool (*objects)(void), client_listener *listener)
{
    client_attach(listener);
    schedule_obey(objects);
    process_register_fork_handlers();
    dead_stacks_trust();
}

/* The user's option outranks the program's wish. */
static struct range start(unsigned markers_wanted)
{
    process_start();
    if (!options.markers)
        STORE_RELAXED(options.markers, markers_wanted);
    return (struct range){ size_min(heap.small_start, heap.large_start), window_range().end };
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

static size_t slot_size(size_t request)
{
    return size_class_bytes[size_class_of(FAMILY_PLAIN, request)];
}

static void *take(const struct shape *shape, size_t size)
{
    if (size >= SMALL_LIMIT)
        return NULL;
    return thread_heap_take(thread_fast_heap(),
                            (unsigned)size_class_of((enum family)shape_kind(shape), size) +
                                shape->number * SHAPE_CLASS_STEP);
}

static void *allocate(const struct shape *shape, size_t alignment, size_t size)
{
    return call_with_spill(size, kind_of_shape(shape) | ALLOCATOR_BESOM_ALLOC << ALLOCATOR_SHIFT,
                           alignment, shape->scan != SCAN_NOTHING, allocate_after_spill);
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

static void start_concurrent_in_turn(void)
{
    collection_finish_sweep();
    if (collection_phase() == PHASE_IDLE && options.concurrent && options.reclaim &&
        !collection_hooks.replace && schedule_may_pause())
        collection_start_concurrent();
}

static void start_concurrent(void)
{
    if (!schedule_is_forbidden())
        turn_call(start_concurrent_in_turn);
}

static void set_pace(struct pace pace)
{
    uint64_t mask = lock_take_blocking(LOCK_COLLECTOR, PROGRAM_SIGNALS);
    pacer_set_pace(pace);
    lock_give_unblocking(LOCK_COLLECTOR, mask);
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

static size_t bound_use(void)
{
    return size_excess(heap.in_use, heap.pressure);
}

static struct heap_usage measure(void)
{
    size_t held = heap.occupied + heap.idle;
    size_t extent = range_size(heap_small_area()) + range_size(heap_large_area());
    size_t unused = thread_own_heap() ? thread_heap_unused_bytes(thread_own_heap()) : 0;
    return (struct heap_usage){ .held = held,
                                .returned = size_excess(extent, held),
                                .in_use = size_excess(bound_use(), unused),
                                .reclaimed = heap.reclaimed };
}

static unsigned count_markers(void)
{
    process_start();
    return helpers_marker_count();
}

static bool exclude(struct range range)
{
    lock_take(LOCK_ANNOTATIONS);
    bool is_added = exclusions_add(range);
    lock_give(LOCK_ANNOTATIONS);
    return is_added;
}

/* What was excluded may point to unmarked blocks, from pages that count as unwritten. */
static void clear_exclusions_in_turn(void)
{
    collection_distrust_marks();
    lock_take(LOCK_ANNOTATIONS);
    exclusions_clear();
    lock_give(LOCK_ANNOTATIONS);
}

static void clear_exclusions(void)
{
    turn_call(clear_exclusions_in_turn);
}

static void mark(uintptr_t word)
{
    struct marker *marker = client_marker();
    if (marker)
        marker_follow(marker, word);
}

static void push(struct range range)
{
    struct marker *marker = client_marker();
    if (marker)
        added_roots_push(marker, range);
}

static void visit_registered(registration_visitor *visit)
{
    lock_take(LOCK_ANNOTATIONS);
    disappearing_links_visit(visit);
    guest_finalizers_visit(visit);
    lock_give(LOCK_ANNOTATIONS);
}

static uint64_t mask_before_stop; /* guarded by LOCK_COLLECTOR */

/* The caller may go on to call malloc, so the heap's locks are only held to stop no thread in them.
 */
static const char *stop_world(void)
{
    const uint32_t meanwhile = LOCKS_FROM(LOCK_SHARED_HEAP, LOCK_SPAN_POOL);
    uint64_t mask = lock_take_blocking(LOCK_COLLECTOR, PROGRAM_SIGNALS);
    mask_before_stop = mask;
    collection_finish_sweep();
    locks_take(meanwhile, FOREVER);
    const char *failure = world_stop(0, FOREVER);
    locks_give(meanwhile);
    if (failure)
        lock_give_unblocking(LOCK_COLLECTOR, mask);
    return failure;
}

static void resume_world(void)
{
    world_resume();
    lock_give_unblocking(LOCK_COLLECTOR, mask_before_stop);
}

const struct libgc_bridge besom_private_libgc_v3 = {
    .attach = attach,
    .start = start,
    .check_limits = check_limits,
    .create_shape = shape_create,
    .slot_size = slot_size,
    .take = take,
    .allocate = allocate,
    .pin = uncollectable_add,
    .start_of = guest_start_of,
    .describe = guest_describe,
    .free = guest_free,
    .reallocate = resize,
    .advance = advance,
    .start_concurrent = start_concurrent,
    .set_pace = set_pace,
    .release_idle = release_idle,
    .add_pressure = heap_add_pressure,
    .count_collections = count_collections,
    .bound_use = bound_use,
    .measure = measure,
    .count_markers = count_markers,
    .add_roots = added_roots_add,
    .remove_roots = added_roots_remove,
    .exclude = exclude,
    .clear_exclusions = clear_exclusions,
    .mark = mark,
    .push = push,
    .visit_guests_in_pause = guests_visit_in_pause,
    .visit_marked_guests = guests_visit_marked,
    .signals = &annotation_signals,
    .exchange_finalizer = guest_finalizer_exchange,
    .take_due = guest_finalizer_take_due,
    .make_all_due = guest_finalizers_make_all_due,
    .disclaimer_is_due = guest_disclaimer_is_due,
    .add_link = disappearing_link_add,
    .move_link = disappearing_link_move,
    .remove_link = disappearing_link_remove,
    .visit_registered = visit_registered,
    .stop_world = stop_world,
    .resume_world = resume_world,
    .park = parking_begin,
    .unpark = parking_end,
};
