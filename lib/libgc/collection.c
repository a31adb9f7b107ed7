#include "libgc/layer.h"

#include <sys/single_threaded.h>

int GC_dont_gc; /* Besom reads it before each pause */

static uint64_t followed_up; /* the count of collections then; two threads may both follow one */

static void tell_of_resize(size_hook *hook)
{
    static size_t told; /* guarded by the allocation lock */
    bool entered = allocation_lock_insist();
    size_t size = GC_get_heap_size();
    if (size != told)
        hook(told = size);
    allocation_lock_leave(entered);
}

static void follow_collection(void)
{
    statistics_catch_up();
    bridge.check_limits();
    if (wishes.prints_statistics)
        GC_log_printf("besom: collection %zu leaves %zu bytes in use, in a heap of %zu\n",
                      GC_get_gc_no(), GC_get_memory_use(), GC_get_heap_size());
    if (wishes.dumps_regularly)
        GC_dump_named(NULL);
}

void collection_follow_up(void)
{
    uint64_t collections = bridge.count_collections();
    pace_catch_up();
    if (UNLIKELY(collections != LOAD_RELAXED(followed_up))) {
        STORE_RELAXED(followed_up, collections);
        follow_collection();
    }
    size_hook *resize_hook = GC_get_on_heap_resize();
    if (UNLIKELY(resize_hook))
        tell_of_resize(resize_hook);
    if (UNLIKELY(GC_get_find_leak()))
        leaks_report();
    if (UNLIKELY(LOAD_RELAXED(bridge.signals->are_due[SERIES_DISCLAIMERS])))
        disclaimers_attend();
    if (UNLIKELY(bridge.signals->cycle) && !allocation_lock_is_mine()) {
        uintptr_t cycle = atomic_exchange(&bridge.signals->cycle, 0);
        if (cycle)
            warn_program("besom: the object at %p reaches itself, so it cannot be finalized\n",
                         ~cycle);
    }
    if (UNLIKELY(GC_should_invoke_finalizers()))
        finalizers_attend();
}

/* In line, because each frame above Besom's own is scanned, with any stale words in it. */
static ALWAYS_INLINE bool collect(enum errand errand)
{
    start_if_needed();
    struct errand_state state = errand_begin(errand);
    bool collected = besom_collect() == 0;
    errand_end(state);
    if (collected)
        debug_check_heap();
    collection_follow_up();
    return collected;
}

void GC_gcollect(void)
{
    collect(ERRAND_REQUEST);
    if (GC_get_force_unmap_on_gcollect())
        bridge.release_idle();
}

void GC_gcollect_and_unmap(void)
{
    collect(ERRAND_DEMAND);
    bridge.release_idle();
}

int GC_try_to_collect(int (*should_stop)(void))
{
    return !should_stop() && collect(ERRAND_DEMAND);
}

int GC_collect_a_little(void)
{
    start_if_needed();
    struct errand_state state = errand_begin(ERRAND_DEMAND);
    bool has_more = bridge.advance();
    errand_end(state);
    collection_follow_up();
    return has_more && !GC_is_disabled();
}

void GC_start_incremental_collection(void)
{
    if (!GC_is_incremental_mode())
        return;
    struct errand_state state = errand_begin(ERRAND_DEMAND);
    bridge.start_concurrent();
    errand_end(state);
    collection_follow_up();
}

void GC_disable(void)
{
    __atomic_fetch_add(&GC_dont_gc, 1, __ATOMIC_SEQ_CST);
    /* Waits for a pause that another thread has already decided on. */
    if (!__libc_single_threaded) {
        besom_disable();
        besom_enable();
    }
}

void GC_enable(void)
{
    __atomic_fetch_sub(&GC_dont_gc, 1, __ATOMIC_SEQ_CST);
}

int GC_is_disabled(void)
{
    return LOAD_RELAXED(GC_dont_gc) != 0;
}

/* Stores into plain blocks are seen without being announced. */
void GC_end_stubborn_change(const void *block)
{
    (void)block;
}

void GC_change_stubborn(const void *block)
{
    (void)block;
}

void GC_ptr_store_and_dirty(void *slot, const void *value)
{
    *(const void **)slot = value;
}

/* Being called is its whole job: the argument stays live until then. */
void GC_noop1(uintptr_t word)
{
    (void)word;
}
