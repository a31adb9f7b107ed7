#include "collect/schedule.h"

#include "base/options.h"
#include "collect/accounts.h"
#include "collect/collection.h"
#include "collect/idle.h"
#include "collect/pacer.h"
#include "collect/turn.h"
#include "collect/upkeep.h"
#include "heap/heap.h"
#include "os/readiness.h"
#include "os/signal_mask.h"

#include <errno.h>

enum {
    SWEEP_SPANS = 448,
    /* Under `stress`, one collection in so many is full, and every other one of those
     * concurrent. */
    STRESS_FULL_EVERY = 4,
};

static int disables;                          /* changed under the lock */
static bool (*_Atomic program_objects)(void); /* set once */
static const char *_Atomic forbidden;         /* why no collection may run, or NULL */
static _Atomic size_t stress_bytes;           /* taken since the last collection under `stress` */
static unsigned stress_count;
static bool program_has_objected; /* when it was last asked; a hint that any thread updates */

bool schedule_is_disabled(void)
{
    bool (*objects)(void) = program_objects;
    bool has_objected = objects && objects();
    if (UNLIKELY(has_objected != LOAD_RELAXED(program_has_objected)))
        STORE_RELAXED(program_has_objected, has_objected);
    return LOAD_RELAXED(disables) > 0 || has_objected;
}

bool schedule_has_client(void)
{
    return program_objects;
}

const char *schedule_held_reason(void)
{
    if (forbidden)
        return forbidden;
    if (collection_hooks.replace)
        return "it is being audited";
    if (!LOAD_RELAXED(options.reclaim))
        return "the option reclaim is off";
    return LOAD_RELAXED(disables) > 0 || LOAD_RELAXED(program_has_objected) ? SCHEDULE_DISABLED
                                                                            : NULL;
}

bool schedule_may_pause(void)
{
    if (schedule_is_disabled())
        return false;
    if (!forbidden)
        return true;
    collection_wind_up();
    accounts_note_skip(forbidden);
    return false;
}

static bool stress_is_due(void)
{
    return options.stress && stress_bytes >= options.stress;
}

/* Goes through every kind of collection in turn. A concurrent one ends when the next is due. */
static void stress(void)
{
    collection_finish_sweep();
    if (collection_phase() == PHASE_MARKING)
        collection_finish_marking();
    else if (++stress_count % STRESS_FULL_EVERY != 1 && options.young && !collection_needs_full())
        collection_start_young(false);
    else if (stress_count / STRESS_FULL_EVERY % 2 && options.concurrent)
        collection_start_concurrent();
    else
        collection_start_full();
    collection_finish_sweep();
}

static void start_what_is_due(size_t request)
{
    enum pacer_advice advice = pacer_advise(heap.in_use);
    if (advice != ADVISE_NOTHING && schedule_may_pause())
        collection_start_due(advice, request);
}

static void step(struct task *task)
{
    pacer_note_step(heap.in_use, task->request);
    if (stress_is_due()) {
        stress_bytes = 0;
        if (schedule_may_pause())
            stress();
    } else if (collection_phase() == PHASE_IDLE) {
        start_what_is_due(task->request);
    } else if (collection_phase() == PHASE_MARKING && schedule_may_pause()) {
        collection_advance_marking(task->request);
    }
    collection_sweep(SWEEP_SPANS + task->request / KIB);
}

static bool is_due(enum collection_phase phase)
{
    if (phase == PHASE_SWEEPING)
        return true;
    if (schedule_is_disabled() || collection_hooks.replace || !LOAD_RELAXED(options.reclaim))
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
    if (!lock_take_within(LOCK_COLLECTOR, 0))
        return;
    stress_bytes = 0;
    collection_wind_up();
    accounts_note_skip(forbidden);
    lock_give(LOCK_COLLECTOR);
}

void schedule_poll(size_t request, uintptr_t spill)
{
    if (UNLIKELY(upkeep_is_due()))
        upkeep_visit(spill);
    enum collection_phase phase = collection_phase();
    if (LIKELY(!is_due(phase)))
        return;
    if (forbidden) {
        skip_quietly();
        return;
    }
    if (!process_is_own())
        return;
    (must_wait(phase) ? turn_take : turn_take_unless_busy)(
        &(struct task){ .run = step, .spill = spill, .request = request });
}

void schedule_count(size_t bytes)
{
    if (UNLIKELY(options.stress))
        stress_bytes += bytes;
}

/* Marking that is under way would keep what has died since it began, so it does not count. */
static bool collect_full(void)
{
    if (collection_phase() == PHASE_MARKING && !collection_finish_marking())
        return false;
    collection_finish_sweep();
    if (!pacer_expects_long_mark(heap.in_use))
        return collection_start_full();
    return collection_start_concurrent() && collection_finish_marking();
}

static bool collect_young(void)
{
    if (collection_phase() == PHASE_MARKING)
        return collection_finish_marking();
    return options.young && !collection_needs_full() ? collection_start_young(false)
                                                     : collect_full();
}

int schedule_collect_in_turn(bool young)
{
    int error = 0;
    collection_finish_sweep();
    if (collection_hooks.replace)
        error = collection_hooks.replace();
    else if (!schedule_may_pause())
        error = forbidden ? EPERM : EBUSY;
    else if (!(young ? collect_young() : collect_full()))
        error = EAGAIN;
    collection_finish_sweep();
    return error;
}

static void collect(struct task *task)
{
    task->error = schedule_collect_in_turn(task->young);
}

int schedule_collect(bool young, uintptr_t spill)
{
    struct task task = { .run = collect, .spill = spill, .young = young };
    if (!process_is_own())
        return EAGAIN;
    turn_take(&task);
    idle_release_excess(SIZE_MAX);
    return task.error;
}

void schedule_collect_unless_busy(uintptr_t spill)
{
    if (forbidden)
        skip_quietly();
    else if (process_is_own())
        turn_take_unless_busy(&(struct task){ .run = collect, .spill = spill });
}

void schedule_add_disables(int change)
{
    uint64_t mask = lock_take_blocking(LOCK_COLLECTOR, PROGRAM_SIGNALS);
    if (disables + change >= 0)
        STORE_RELAXED(disables, disables + change);
    lock_give_unblocking(LOCK_COLLECTOR, mask);
}

void schedule_obey(bool (*objects)(void))
{
    program_objects = objects;
}

void schedule_forbid(const char *reason)
{
    forbidden = reason;
}

bool schedule_is_forbidden(void)
{
    return forbidden;
}
