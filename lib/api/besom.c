/* The entry points of besom.h. */
#define BESOM_NO_INLINE

#include "alloc/allocate.h"
#include "alloc/free.h"
#include "base/options.h"
#include "collect/schedule.h"
#include "collect/stats.h"
#include "dirty/dirty.h"
#include "os/signal_mask.h"
#include "process/process.h"
#include "weak/annotations.h"
#include "weak/reads.h"

#include <errno.h>
#include <string.h>

void *besom_alloc(size_t size)
{
    return allocate_kind(BESOM_PLAIN, size);
}

void *besom_alloc_tracked(size_t size)
{
    return allocate_kind(BESOM_TRACKED, size);
}

void *besom_alloc_data(size_t size)
{
    return allocate_kind(BESOM_DATA, size);
}

void *besom_alloc_aligned(enum besom_kind kind, size_t alignment, size_t size)
{
    if ((unsigned)kind >= KIND_COUNT || __builtin_popcountl(alignment) != 1) {
        errno = EINVAL;
        return NULL;
    }
    return allocate_slowly(size, kind, alignment, kind != BESOM_DATA);
}

void besom_dirty_v1(const volatile void *address)
{
    besom_dirty_inline_(address);
}

static void add_disables(int change)
{
    process_start();
    schedule_add_disables(change);
}

void besom_disable(void)
{
    add_disables(1);
}

void besom_enable(void)
{
    add_disables(-1);
}

static struct range range_of(const void *start, size_t size)
{
    return (struct range){ (uintptr_t)start, (uintptr_t)start + size };
}

static bool is_in_heap(struct range range)
{
    return range_size(range) && (range_contains(heap_small_area(), range.start) ||
                                 range_contains(heap_large_area(), range.start));
}

/* If there is no memory to record the range, collections wait for its end instead. */
void besom_write_begin(void *start, size_t size)
{
    if (is_in_heap(range_of(start, size)) && !annotations_begin_write(range_of(start, size)))
        add_disables(1);
}

void besom_write_end(void *start, size_t size)
{
    if (!is_in_heap(range_of(start, size)))
        return;
    dirty_note_stores(range_of(start, size));
    if (!annotations_end_write(range_of(start, size)))
        add_disables(-1);
}

/* A short copy waits on the stack, where a collection finds it, until its cards are dirty. The
 * source would not do: the copy may overwrite it. */
void besom_copy(void *to, const void *from, size_t size)
{
    _Alignas(16) char piece[CARD_BYTES];
    if (size > sizeof piece) {
        besom_write_begin(to, size);
        memmove(to, from, size);
        besom_write_end(to, size);
        return;
    }
    char *held = piece;
    memcpy(held, from, size);
    KEEP_IN_REGISTER(held);
    memcpy(to, held, size);
    compiler_fence();
    dirty_note_stores(range_of(to, size));
    KEEP_IN_REGISTER(held);
}

static void *collect_after_spill(uintptr_t young, uintptr_t second, uintptr_t third,
                                 uintptr_t fourth, uintptr_t spill)
{
    (void)second, (void)third, (void)fourth;
    process_start();
    return (void *)(uintptr_t)schedule_collect(young, spill);
}

static void *poll_after_spill(uintptr_t bytes, uintptr_t second, uintptr_t third, uintptr_t fourth,
                              uintptr_t spill)
{
    (void)second, (void)third, (void)fourth;
    schedule_poll(size_min(bytes, MIB), spill);
    return NULL;
}

int besom_collect(void)
{
    return (int)(uintptr_t)call_with_spill(false, 0, 0, 0, collect_after_spill);
}

int besom_collect_young(void)
{
    return (int)(uintptr_t)call_with_spill(true, 0, 0, 0, collect_after_spill);
}

/* A share of its budget, as a fraction of this. */
#define WHOLE_BUDGET ((uint64_t)1 << 40)

void besom_add_pressure(size_t amount, size_t budget)
{
    /* Shares since that many full collections. A lost race only moves the next by a few calls. */
    static _Atomic uint64_t spent, counted;
    process_start();
    if (!budget) {
        heap_add_pressure(amount);
        call_with_spill(amount, 0, 0, 0, poll_after_spill);
        return;
    }
    uint64_t collections = LOAD_RELAXED(stats.collections_full);
    if (atomic_exchange(&counted, collections) != collections)
        spent = 0;
    uint64_t share =
        (uint64_t)(((__uint128_t)size_min(amount, budget) * WHOLE_BUDGET + budget - 1) / budget);
    if (atomic_fetch_add(&spent, share) + share >= WHOLE_BUDGET && options.reclaim &&
        atomic_exchange(&spent, 0) >= WHOLE_BUDGET && besom_collect() == EBUSY)
        spent += WHOLE_BUDGET;
}

/* The block's start, or 0. */
static uintptr_t find_block(const void *address, uint8_t *state)
{
    struct block block;
    process_start();
    if (!block_find_allocated((uintptr_t)address, &block, state) ||
        (!block.large && thread_own_heap() &&
         thread_heap_lists(thread_own_heap(), block.range.start)))
        return 0;
    return block.range.start;
}

static uintptr_t start_of(const void *address)
{
    return find_block(address, &(uint8_t){ 0 });
}

void *besom_base(const void *address)
{
    return (void *)start_of(address);
}

bool besom_is_old(const void *address)
{
    uint8_t state = STATE_FREE;
    return find_block(address, &state) && state != STATE_YOUNG;
}

int besom_pin(const void *block)
{
    uintptr_t start = start_of(block);
    return !start ? EINVAL : annotations_pin(start) ? 0 : ENOMEM;
}

void besom_unpin(const void *block)
{
    annotations_unpin(start_of(block));
}

besom_weak *besom_weak_new(void *block)
{
    besom_weak *weak = allocate_kind(BESOM_DATA, sizeof *weak);
    if (!weak)
        return NULL;
    /* What is not a block is never found unreachable. */
    uintptr_t start = start_of(block);
    weak->target = block;
    if (start && !annotations_add_weak(weak, start)) {
        errno = ENOMEM;
        return NULL;
    }
    KEEP_IN_REGISTER(block);
    return weak;
}

void *besom_weak_get(besom_weak *weak)
{
    return weak ? weak_read(weak) : NULL;
}

int besom_set_finalizer(void *block, void (*run)(void *block, void *data), void *data)
{
    uintptr_t start = start_of(block);
    struct finalizer finalizer = { run, run ? data : NULL };
    return !start ? EINVAL : annotations_set_finalizer(start, finalizer) ? 0 : ENOMEM;
}

size_t besom_run_finalizers(void)
{
    size_t count = 0;
    struct finalizer finalizer = { 0 };
    for (void *block; (block = annotations_take_due(&finalizer)); count++) {
        finalizer.run(block, finalizer.data);
        KEEP_IN_REGISTER(block);
    }
    return count;
}

size_t besom_get_stats(struct besom_stats *out, size_t size)
{
    process_start();
    uint64_t mask = lock_take_blocking(LOCK_COLLECTOR, PROGRAM_SIGNALS);
    struct besom_stats now = stats_read();
    lock_give_unblocking(LOCK_COLLECTOR, mask);
    size = size_min(size, sizeof now);
    if (size)
        memcpy(out, &now, size);
    return size;
}

const char *besom_version(void)
{
    return BESOM_VERSION;
}
