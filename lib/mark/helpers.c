#include "mark/helpers.h"

#include "arch/optional_registers.h"
#include "base/options.h"
#include "mark/marker.h"
#include "os/clock.h"
#include "os/event_log.h"
#include "os/helper_thread.h"
#include "os/lock.h"
#include "os/signal_mask.h"
#include "os/task_room.h"
#include "world/tasks.h"

#include <valgrind/valgrind.h>

/* A program that stops allocating leaves its collection unfinished, so helpers do not wait long. */
#define IDLE_TIME_MOST (20 * MILLISECOND)
#define LOOK_UP_EVERY MILLISECOND

enum { CHORE_HELPER = HELPER_THREADS_MOST - 1 };

static struct marker *markers[CHORE_HELPER];
static bool (*_Atomic chore)(void);
static atomic_bool dismissed;
static unsigned started; /* none from here up has ever run */

PER_PROCESS static _Atomic unsigned suspensions;

unsigned helpers_marker_count(void)
{
    /* Valgrind runs one thread at a time. */
    if (RUNNING_ON_VALGRIND)
        return 1;
    return (unsigned)size_min(options.markers ? options.markers : processors_usable(),
                              CHORE_HELPER + 1);
}

static void help(unsigned index)
{
    protection_keys_exchange(PROTECTION_KEYS_ALL_ALLOWED);
    uint64_t now = clock_now();
    for (uint64_t last_work = now; !dismissed && now - last_work < IDLE_TIME_MOST;
         now = clock_now()) {
        /* The pause that they were started for has yet to give them work. */
        if (!LOAD_RELAXED(heap.marking) && lock_is_taken(LOCK_LARGE))
            last_work = now;
        if (!work_await(now + LOOK_UP_EVERY, false))
            continue;
        uint64_t start = clock_now();
        marker_drain(markers[index], NO_DEADLINE);
        last_work = heap.marking ? event_log("concurrent", "mark", start) : clock_now();
        marking.helper_time += last_work - start;
    }
}

static void start(unsigned count)
{
    dismissed = false;
    for (unsigned index = 0; index < count; index++) {
        if (!markers[index] || helper_thread_is_running(index))
            continue;
        /* A fork may have caught it with work in hand. */
        markers[index]->top = markers[index]->stack;
        markers[index]->busy = false;
        markers[index]->dismissal = &dismissed;
        if (helper_thread_start(index, help))
            started = (unsigned)size_max(started, index + 1);
    }
}

/* Where threads cannot be counted, a pause needs the caller to be the only one. */
static bool may_start(unsigned count)
{
    return count > 0 && task_room_allows(count) && tasks_can_be_counted();
}

void helpers_start(unsigned count)
{
    if (!may_start(count))
        return;
    /* Not under the lock: a handler that wants that may have interrupted the metadata's holder. */
    for (unsigned index = 0; index < count; index++)
        if (!markers[index])
            markers[index] = marker_create();
    lock_take(LOCK_HELPERS);
    if (!suspensions)
        start(count);
    lock_give(LOCK_HELPERS);
}

static void do_chore(unsigned index)
{
    (void)index;
    while (!dismissed && chore())
        continue;
}

void helpers_start_chore(bool (*step)(void))
{
    if (!may_start(1))
        return;
    lock_take(LOCK_HELPERS);
    chore = step;
    dismissed = suspensions > 0;
    if (!dismissed)
        helper_thread_start(CHORE_HELPER, do_chore);
    lock_give(LOCK_HELPERS);
}

bool helpers_are_running(void)
{
    for (unsigned index = 0; index < started; index++)
        if (helper_thread_is_running(index))
            return true;
    return false;
}

void helpers_dismiss(void)
{
    dismissed = true;
}

void helpers_suspend(void)
{
    uint64_t mask = lock_take_blocking(LOCK_HELPERS, ALL_SIGNALS);
    suspensions++;
    helpers_dismiss();
    lock_give_unblocking(LOCK_HELPERS, mask);
    helper_threads_join();
}

void helpers_resume(void)
{
    suspensions--;
}
