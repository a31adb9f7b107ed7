#include "report/deputy.h"

#include "arch/syscall.h"
#include "base/control_format.h"
#include "base/options.h"
#include "collect/errand.h"
#include "collect/pacer.h"
#include "collect/turn.h"
#include "collect/upkeep.h"
#include "heap/heap.h"
#include "os/clock.h"
#include "os/helper_thread.h"
#include "os/lock.h"
#include "world/program_signals.h"

#include <sys/prctl.h>

/* Between two turns, so that the program's threads get theirs. */
#define REST MILLISECOND

enum { UNCHANGED, TURNED_ON, TURNED_OFF };

/* The listener writes the orders and then `ordered`, which publishes them. The deputy takes each by
 * leaving 0. It alone writes the rest, and `collected` publishes the failure. */
PER_PROCESS static struct {
    _Atomic size_t limit;
    _Atomic unsigned growth, reclaim;
    _Atomic uint32_t collection; /* the number of the last such order */
    _Atomic uint32_t ordered, applied, collected;
    const char *_Atomic failure;
    uint32_t collecting; /* the order that the errand is for */
    bool has_errand, drops_marking;

    _Atomic uint32_t calls; /* changes when there is something to wake for */
    atomic_bool is_dismissed;
    _Atomic pid_t thread;
} deputy;

/* The main thread's, once that has started the deputy. It is set while there is none. */
static const volatile uintptr_t *handler_frame = &(const uintptr_t){ 0 };

static void call_deputy(void)
{
    deputy.calls++;
    futex_wake(&deputy.calls, 1);
}

static uint32_t publish_order(void)
{
    uint32_t number = ++deputy.ordered;
    call_deputy();
    return number;
}

uint32_t deputy_order_collection(void)
{
    deputy.collection = deputy.ordered + 1;
    return publish_order();
}

uint32_t deputy_order_limit(size_t bytes)
{
    deputy.limit = bytes;
    return publish_order();
}

uint32_t deputy_order_growth(unsigned percent)
{
    deputy.growth = percent;
    return publish_order();
}

uint32_t deputy_order_reclaim(bool reclaims)
{
    deputy.reclaim = reclaims ? TURNED_ON : TURNED_OFF;
    return publish_order();
}

struct deputy_progress deputy_progress(void)
{
    struct deputy_progress progress = { .ordered = deputy.ordered,
                                        .applied = deputy.applied,
                                        .collected = deputy.collected };
    progress.failure = deputy.failure;
    return progress;
}

static void start_errand(void)
{
    upkeep_request_errand();
    deputy.has_errand = true;
    deputy.drops_marking = false;
}

static void apply_settings(void)
{
    size_t limit = atomic_exchange(&deputy.limit, 0);
    unsigned growth = atomic_exchange(&deputy.growth, 0);
    unsigned reclaim = atomic_exchange(&deputy.reclaim, UNCHANGED);
    if (limit)
        STORE_RELAXED(options.limit, limit);
    if (growth)
        STORE_RELAXED(options.growth, growth);
    if (reclaim)
        STORE_RELAXED(options.reclaim, reclaim == TURNED_ON);
    if (limit || growth)
        pacer_note_new_options();
    if (reclaim == TURNED_OFF && deputy.collecting == deputy.collected) {
        errand_give_up(NULL);
        deputy.drops_marking = true;
    }
    /* A process that is asleep would not notice that it is over its new limit. */
    if (limit && options.reclaim && !deputy.has_errand &&
        pacer_is_near_limit(heap.occupied + heap.idle))
        start_errand();
}

static void work(struct task *task)
{
    (void)task;
    apply_settings();
    /* A later order waits, or a stream of them would keep the first from ever ending. */
    if (deputy.collecting == deputy.collected && deputy.collection != deputy.collected) {
        deputy.collecting = deputy.collection;
        start_errand();
    }
    if (deputy.drops_marking && upkeep_drop_marking())
        deputy.drops_marking = false;
    upkeep_stand_in(handler_frame);
    if (deputy.has_errand && !upkeep_has_request()) {
        deputy.has_errand = false;
        deputy.failure = upkeep_request_failure();
        deputy.collected = deputy.collecting;
    }
}

/* The holder may be waiting for the very code that a handler has left to dismiss us. */
static void take_turn(void)
{
    uint32_t ordered = deputy.ordered;
    if (!lock_take_within(LOCK_LISTENER_WORK, REST))
        return;
    if (lock_take_within(LOCK_COLLECTOR, 10 * MILLISECOND)) {
        struct task task = { .run = work };
        turn_run_aside(&task, handler_frame);
        if (!task.error)
            deputy.applied = ordered;
        lock_give(LOCK_COLLECTOR);
    }
    lock_give(LOCK_LISTENER_WORK);
}

static bool has_work(void)
{
    return deputy.has_errand || deputy.drops_marking || deputy.applied != deputy.ordered ||
           deputy.collection != deputy.collected;
}

static void serve(unsigned index)
{
    (void)index;
    raw_syscall(SYS_prctl, PR_SET_NAME, DEPUTY_NAME);
    for (uint32_t calls = deputy.calls; !deputy.is_dismissed; calls = deputy.calls) {
        if (has_work())
            take_turn();
        futex_wait(&deputy.calls, calls, has_work() ? REST : FOREVER);
    }
}

void deputy_start(void)
{
    if (raw_syscall(SYS_gettid) == raw_syscall(SYS_getpid))
        handler_frame = program_signal_handler_frame();
    deputy.is_dismissed = false;
    deputy.thread = lasting_thread_start(THREAD_DEPUTY, serve);
}

void deputy_stop(void)
{
    deputy.is_dismissed = true;
    call_deputy();
    lasting_thread_join(THREAD_DEPUTY);
    deputy.thread = 0;
}

bool deputy_is_running(void)
{
    return deputy.thread;
}
