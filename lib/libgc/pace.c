/* How far the heap may grow between full collections. */
#include "heap/heap.h"
#include "libgc/layer.h"

enum { USUAL_DIVISOR = 3 };

static _Atomic size_t least_heap; /* only grows */
static struct pace told;          /* written under the allocation lock */

size_t pace_least_heap(void)
{
    return least_heap;
}

void pace_want_heap(size_t size)
{
    atomic_size_raise(&least_heap, size_min(size, BLOCK_BYTES_LIMIT));
}

/* libgc's programs free nothing, and count on a small heap staying small. Their roots are mostly
 * another allocator's heap, which cannot be watched. */
static struct pace wanted(void)
{
    size_t percent = (size_t)100 * USUAL_DIVISOR / size_max(GC_get_free_space_divisor(), 1);
    return (struct pace){ .growth = (unsigned)size_max(percent, 1),
                          .least_headroom = 4 * MIB,
                          .heap = least_heap,
                          .cheap_roots_most = 32 * MIB,
                          .roots_discount = 82,
                          .atomic_discount = 50 };
}

/* The program may assign to the divisor, so this is called whenever a thread needs more memory. */
void pace_catch_up(void)
{
    struct pace pace = wanted();
    if (LIKELY(pace.growth == LOAD_RELAXED(told.growth) && pace.heap == LOAD_RELAXED(told.heap)))
        return;
    bool entered = allocation_lock_insist();
    pace = wanted();
    STORE_RELAXED(told.growth, pace.growth);
    STORE_RELAXED(told.heap, pace.heap);
    bridge.set_pace(pace);
    allocation_lock_leave(entered);
}

int GC_expand_hp(size_t size)
{
    start_if_needed();
    size_t before = GC_get_heap_size();
    if (size > size_excess(allocation_limit() ? allocation_limit() : BLOCK_BYTES_LIMIT, before))
        return false;
    pace_want_heap(before + size);
    pace_catch_up();
    return true;
}
