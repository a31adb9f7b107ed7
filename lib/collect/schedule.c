#include "collect/schedule.h"

#include "alloc/idle.h"
#include "arch/call_on_stack.h"
#include "arch/optional_registers.h"
#include "audit/audit.h"
#include "audit/pace.h"
#include "base/options.h"
#include "collect/accounts.h"
#include "heap/heap.h"
#include "os/clock.h"
#include "os/helper_thread.h"
#include "os/signal_mask.h"
#include "process/process.h"
#include "report/trace.h"
#include "world/stop_signal.h"

#include <errno.h>
#include <valgrind/valgrind.h>

enum {
    SWEEP_SPANS = 448,
    RELEASE_BYTES = 2 << 20,
    /* Under `stress`, one collection in so many is full, and every other one of those
     * concurrent. */
    STRESS_FULL_EVERY = 4,
    ENTRY_WAITS_MOST = 100,
};

#define ENTRY_WAIT_TIME (10 * MILLISECOND)

THREAD_LOCAL uintptr_t entry_spill;
struct lock collector_lock;
static int disables;                        /* changed under the lock */
static const int *_Atomic program_disables; /* set once */
static const char *_Atomic forbidden;       /* why no collection may run, or NULL */
static _Atomic size_t stress_bytes;         /* taken since the last collection under `stress` */
static unsigned stress_count;

struct task {
    void (*run)(struct task *task);
    void (*function)(void);
    size_t request;
    bool young;
    int error;
};

static void run_task(void *context, uintptr_t spill)
{
    struct task *task = context;
    int saved_errno = errno;
    collection_set_caller((struct caller){ entry_spill ? entry_spill : spill, spill });
    task->run(task);
    trace_flush();
    upper_vectors_clear();
    errno = saved_errno;
}

uint64_t collector_enter(void)
{
    uint64_t mask = signal_mask_block_all_but(STOP_SIGNAL);
    lock_acquire(&collector_lock);
    return mask;
}

void collector_leave(uint64_t mask)
{
    lock_release(&collector_lock);
    signal_mask_restore(mask);
}

/* In many short waits, because time that this thread spends stopped must not count. */
bool collector_try_to_enter(uint64_t *mask)
{
    *mask = signal_mask_block_all_but(STOP_SIGNAL);
    for (int wait = 0; wait < ENTRY_WAITS_MOST; wait++)
        if (lock_acquire_within(&collector_lock, ENTRY_WAIT_TIME))
            return true;
    signal_mask_restore(*mask);
    return false;
}

/* A small stack must suffice for malloc, and no signal handler may find the world stopped. */
static void run_on_private_stack(struct task *task)
{
    static bool stack_is_registered;
    char *top = private_stack_top(0);
    if (!top) {
        task->error = ENOMEM;
        return;
    }
    if (!stack_is_registered)
        (void)VALGRIND_STACK_REGISTER(top - PRIVATE_STACK_BYTES, top);
    stack_is_registered = true;
    signal_mask_block_all();
    VALGRIND_DISABLE_ERROR_REPORTING;
    call_on_stack(run_task, task, top - CACHE_LINE_BYTES);
    VALGRIND_ENABLE_ERROR_REPORTING;
}

static void run_in_turn(struct task *task)
{
    uint64_t mask = collector_enter();
    run_on_private_stack(task);
    collector_leave(mask);
}

static void run_unless_busy(struct task *task)
{
    if (atomic_load_explicit(&collector_lock.state, memory_order_relaxed) != LOCK_FREE)
        return;
    uint64_t mask = signal_mask_block_all();
    if (lock_try(&collector_lock)) {
        run_on_private_stack(task);
        lock_release(&collector_lock);
    }
    signal_mask_restore(mask);
}

static bool is_disabled(void)
{
    const int *count = program_disables;
    return LOAD_RELAXED(disables) > 0 || (count && LOAD_RELAXED(*count));
}

static bool may_pause(void)
{
    if (is_disabled())
        return false;
    if (!forbidden)
        return true;
    collection_wind_up();
    collection_note_skip(forbidden);
    return false;
}

static void finish_sweep(void)
{
    while (collection_phase() == PHASE_SWEEPING)
        collection_sweep(SIZE_MAX);
}

static bool stress_is_due(void)
{
    return options.stress && stress_bytes >= options.stress;
}

/* Goes through every kind of collection in turn. A concurrent one ends when the next is due. */
static void stress(void)
{
    finish_sweep();
    if (collection_phase() == PHASE_MARKING)
        collection_finish_marking();
    else if (++stress_count % STRESS_FULL_EVERY != 1 && options.young && !cycle_needs_full())
        collection_start_young(false);
    else if (stress_count / STRESS_FULL_EVERY % 2 && options.concurrent)
        collection_start_concurrent();
    else
        collection_start_full(NULL);
    finish_sweep();
}

static void start_what_is_due(void)
{
    enum pacer_advice advice = pacer_advise(heap.in_use);
    if (advice == ADVISE_NOTHING || !may_pause())
        return;
    if (advice == ADVISE_YOUNG)
        collection_start_young(true);
    else if (advice == ADVISE_FULL)
        collection_start_full(NULL);
    else
        collection_start_concurrent();
}

static void step(struct task *task)
{
    if (stress_is_due()) {
        stress_bytes = 0;
        if (may_pause())
            stress();
    } else if (collection_phase() == PHASE_IDLE) {
        start_what_is_due();
    } else if (collection_phase() == PHASE_MARKING && may_pause()) {
        collection_advance_marking(task->request);
    }
    if (collection_phase() == PHASE_SWEEPING)
        collection_sweep(SWEEP_SPANS + task->request / KIB);
}

static bool is_due(enum collection_phase phase)
{
    if (phase == PHASE_SWEEPING)
        return true;
    if (is_disabled() || options.audit[0] || !options.reclaim)
        return false;
    return stress_is_due() || (phase == PHASE_MARKING ? collection_marking_needs_attention()
                                                      : heap.in_use >= pacer_threshold());
}

/* Threads that only ever found the lock taken could otherwise grow the heap without bound. */
static bool must_wait(enum collection_phase phase)
{
    size_t threshold = pacer_threshold();
    return phase == PHASE_MARKING ? collection_should_assist()
                                  : stress_is_due() || (phase == PHASE_IDLE &&
                                                        heap.in_use > threshold + threshold / 4);
}

/* Makes none of the system calls that a collection starts with: a filter may kill for them. */
static void skip_quietly(void)
{
    if (!lock_try(&collector_lock))
        return;
    stress_bytes = 0;
    collection_wind_up();
    collection_note_skip(forbidden);
    lock_release(&collector_lock);
}

void collector_poll(size_t request)
{
    enum collection_phase phase = collection_phase();
    if (LIKELY(!is_due(phase)))
        return;
    if (forbidden) {
        skip_quietly();
        return;
    }
    if (!process_is_own())
        return;
    (must_wait(phase) ? run_in_turn
                      : run_unless_busy)(&(struct task){ .run = step, .request = request });
}

void collector_count(size_t bytes)
{
    if (UNLIKELY(options.stress))
        stress_bytes += bytes;
}

/* Marking that is under way would keep what has died since it began, so it does not count. */
static bool collect_full(void)
{
    if (collection_phase() == PHASE_MARKING && !collection_finish_marking())
        return false;
    finish_sweep();
    if (!pacer_expects_long_mark(heap.in_use))
        return collection_start_full(NULL);
    return collection_start_concurrent() && collection_finish_marking();
}

static bool collect_young(void)
{
    if (collection_phase() == PHASE_MARKING)
        return collection_finish_marking();
    return options.young && !cycle_needs_full() ? collection_start_young(false) : collect_full();
}

static void check(struct task *task)
{
    uint64_t start = clock_now();
    if (is_disabled())
        audit_note_disabled();
    bool completed = may_pause() && collection_start_full(audit_inspect);
    finish_sweep();
    audit_end_check(clock_now() - start);
    task->error = completed ? 0 : EAGAIN;
}

static void collect(struct task *task)
{
    finish_sweep();
    if (!may_pause())
        task->error = forbidden ? EPERM : EBUSY;
    else if (!(task->young ? collect_young() : collect_full()))
        task->error = EAGAIN;
    finish_sweep();
}

int collector_collect(bool young)
{
    struct task task = { .run = options.audit[0] ? check : collect, .young = young };
    if (!process_is_own())
        return EAGAIN;
    run_in_turn(&task);
    idle_release_excess(SIZE_MAX);
    return task.error;
}

void collector_audit(void)
{
    if (forbidden)
        skip_quietly();
    else if (process_is_own())
        run_unless_busy(&(struct task){ .run = check });
}

void collector_trim(size_t changed_bytes)
{
    idle_release_excess(RELEASE_BYTES + 2 * changed_bytes);
}

void collector_add_disables(int change)
{
    if (disables + change >= 0)
        STORE_RELAXED(disables, disables + change);
}

void collector_obey(const int *count)
{
    program_disables = count;
}

void collector_forbid(const char *reason)
{
    forbidden = reason;
}

bool collector_is_forbidden(void)
{
    return forbidden;
}

static void call_function(struct task *task)
{
    task->function();
}

void collector_call(void (*function)(void))
{
    run_in_turn(&(struct task){ .run = call_function, .function = function });
}
