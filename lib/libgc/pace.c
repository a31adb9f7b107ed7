/* How far the heap may grow between full collections. */
#include "heap/heap.h"
#include "libgc/layer.h"

enum { USUAL_DIVISOR = 3 };

static _Atomic size_t least_heap; /* only grows */
static struct client_pace told;   /* written under the allocation lock */

size_t pace_least_heap(void)
{
    return least_heap;
}

void pace_want_heap(size_t size)
{
    atomic_size_raise(&least_heap, size_min(size, BLOCK_BYTES_LIMIT));
}

static struct client_pace wanted(void)
{
    size_t percent = (size_t)100 * USUAL_DIVISOR / size_max(GC_get_free_space_divisor(), 1);
    return (struct client_pace){ (unsigned)size_max(percent, 1), least_heap };
}

/* The program may assign to the divisor, so this is called whenever a thread needs more memory. */
void pace_catch_up(void)
{
    struct client_pace pace = wanted();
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
