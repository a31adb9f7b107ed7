#include "base/message.h"
#include "libgc/layer.h"

#include <sys/single_threaded.h>

int GC_dont_gc; /* Besom reads it before each pause */

static uint64_t followed_up; /* the count of collections then; two threads may both follow one */

void collection_follow_up(void)
{
    uint64_t collections = bridge.count_collections();
    if (UNLIKELY(collections != LOAD_RELAXED(followed_up))) {
        STORE_RELAXED(followed_up, collections);
        statistics_catch_up();
        bridge.check_limits();
    }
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
static ALWAYS_INLINE bool collect(void)
{
    start_if_needed();
    bool entered = allocation_lock_enter();
    bool collected = besom_collect() == 0;
    allocation_lock_leave(entered);
    collection_follow_up();
    return collected;
}

void GC_gcollect(void)
{
    collect();
}

void GC_gcollect_and_unmap(void)
{
    collect();
    bridge.release_idle();
}

int GC_try_to_collect(int (*should_stop)(void))
{
    return !should_stop() && collect();
}

int GC_collect_a_little(void)
{
    bool entered = allocation_lock_enter();
    bool has_more = bridge.advance();
    allocation_lock_leave(entered);
    collection_follow_up();
    return has_more && !GC_is_disabled();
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

void GC_add_roots(void *start, void *end)
{
    if (!bridge.add_roots((struct range){ (uintptr_t)start, (uintptr_t)end }))
        message_abort("GC_add_roots: there is no memory to record the range");
}

void GC_remove_roots(void *start, void *end)
{
    bridge.remove_roots((struct range){ (uintptr_t)start, (uintptr_t)end });
}

void GC_clear_roots(void)
{
    bridge.remove_roots((struct range){ 0, UINTPTR_MAX });
}

/* Stores into plain blocks are seen without being announced. */
void GC_end_stubborn_change(const void *block)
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
