#include "mark/work.h"

#include "arch/processor.h"
#include "arch/syscall.h"
#include "os/clock.h"
#include "os/lock.h"
#include "os/region.h"

#include <limits.h>
#include <string.h>

#define SPIN_TIME (50 * MICROSECOND)
/* A thread of the program stays awake longer: an idle virtual processor can take milliseconds to
 * wake. */
#define AWAKE_TIME (2 * MILLISECOND)
#define KEPT_BYTES (256 * KIB)

/* LOCK_WORK guards changes to the first five, and publishes the items. What is read without it is
 * only a hint, except in work_recall. */
PER_PROCESS static struct {
    _Alignas(CACHE_LINE_BYTES) size_t count;
    size_t postponed; /* items at the bottom that may not be taken yet */
    size_t deepest;
    unsigned busy; /* markers */
    bool overflowed;
    atomic_bool recalled;
    _Atomic unsigned waiting;  /* markers in work_await */
    _Atomic unsigned sleeping; /* those of them that need a wake-up */
    _Atomic uint32_t changes;  /* what they sleep on */
} pool;

static struct work *pool_items(void)
{
    return region_start(REGION_MARK_WORK);
}

static void announce(void)
{
    pool.changes++;
    if (pool.sleeping)
        futex_wake(&pool.changes, INT_MAX);
}

static void append(const struct work *items, size_t count)
{
    if (!region_commit(REGION_MARK_WORK, (pool.count + count) * sizeof *items)) {
        pool.overflowed = true;
        return;
    }
    memcpy(pool_items() + pool.count, items, count * sizeof *items);
    STORE_RELAXED(pool.count, pool.count + count);
    pool.deepest = size_max(pool.deepest, pool.count);
}

void work_give(const struct work *items, size_t count)
{
    lock_take(LOCK_WORK);
    append(items, count);
    lock_give(LOCK_WORK);
    announce();
}

size_t work_take(struct work *items, size_t most, bool *busy)
{
    lock_take(LOCK_WORK);
    /* Half, because one item may stand for a great deal. */
    size_t count = pool.recalled ? 0 : size_min(most, (pool.count - pool.postponed + 1) / 2);
    if (count && !*busy) {
        STORE_RELAXED(pool.busy, pool.busy + 1);
        *busy = true;
    }
    STORE_RELAXED(pool.count, pool.count - count);
    memcpy(items, pool_items() + pool.count, count * sizeof *items);
    lock_give(LOCK_WORK);
    return count;
}

void work_rest(const struct work *items, size_t count, bool *busy)
{
    lock_take(LOCK_WORK);
    append(items, count);
    /* work_recall reads this without the lock, and then counts on the marks and the items. */
    __atomic_store_n(&pool.busy, pool.busy - *busy, __ATOMIC_RELEASE);
    *busy = false;
    if (pool.busy == 0 && pool.count == pool.postponed)
        STORE_RELAXED(pool.postponed, 0);
    lock_give(LOCK_WORK);
    announce();
}

void work_postpone(void)
{
    lock_take(LOCK_WORK);
    STORE_RELAXED(pool.postponed, pool.count);
    lock_give(LOCK_WORK);
}

static bool has_work_to_take(void)
{
    return LOAD_RELAXED(pool.count) > LOAD_RELAXED(pool.postponed);
}

static bool looks_finished(void)
{
    return LOAD_RELAXED(pool.count) == 0 && LOAD_RELAXED(pool.busy) == 0;
}

bool work_is_finished(void)
{
    if (!looks_finished())
        return false;
    lock_take(LOCK_WORK);
    bool finished = looks_finished();
    lock_give(LOCK_WORK);
    return finished;
}

bool work_is_wanted(void)
{
    return atomic_load_explicit(&pool.waiting, memory_order_relaxed) && !has_work_to_take();
}

static bool is_available(void)
{
    return has_work_to_take() && !pool.recalled;
}

bool work_await(uint64_t deadline, bool until_finished)
{
    pool.waiting++;
    for (uint64_t start = clock_now(), now = start; now < deadline; now = clock_now()) {
        uint32_t changes = pool.changes;
        if (is_available() || pool.recalled || (until_finished && work_is_finished()))
            break;
        if (now - start < SPIN_TIME) {
            processor_relax();
        } else if (until_finished && now - start < AWAKE_TIME) {
            raw_syscall(SYS_sched_yield);
        } else {
            pool.sleeping++;
            futex_wait(&pool.changes, changes, size_min(deadline - now, SECOND));
            pool.sleeping--;
        }
    }
    pool.waiting--;
    return is_available();
}

void work_recall(void)
{
    lock_take(LOCK_WORK);
    pool.recalled = true;
    lock_give(LOCK_WORK);
    announce();
    while (__atomic_load_n(&pool.busy, __ATOMIC_ACQUIRE))
        raw_syscall(SYS_sched_yield);
}

void work_end_recall(void)
{
    pool.recalled = false;
}

bool work_is_recalled(void)
{
    return atomic_load_explicit(&pool.recalled, memory_order_relaxed);
}

void work_reset_in_copy(void)
{
    pool.waiting = pool.sleeping = 0;
    work_end_recall();
}

bool work_take_overflow(void)
{
    lock_take(LOCK_WORK);
    bool overflowed = pool.overflowed;
    pool.overflowed = false;
    lock_give(LOCK_WORK);
    return overflowed;
}

void work_clear(void)
{
    lock_take(LOCK_WORK);
    size_t used = align_up(pool.deepest * sizeof(struct work), PAGE_BYTES);
    if (used > KEPT_BYTES)
        memory_discard((char *)pool_items() + KEPT_BYTES, used - KEPT_BYTES);
    STORE_RELAXED(pool.count, 0);
    STORE_RELAXED(pool.postponed, 0);
    pool.deepest = 0;
    pool.overflowed = false;
    lock_give(LOCK_WORK);
}
