#include "collect/upkeep.h"

#include "arch/call_on_stack.h"
#include "base/options.h"
#include "collect/accounts.h"
#include "collect/collection.h"
#include "collect/errand.h"
#include "collect/pause.h"
#include "collect/quiet.h"
#include "collect/schedule.h"
#include "collect/stats.h"
#include "collect/turn.h"
#include "glibc/glibc.h"
#include "heap/heap.h"
#include "os/readiness.h"
#include "os/sandbox.h"
#include "world/program_signals.h"
#include "world/world.h"

/* A thread gives an errand a share of the time since the last slice. A requested one has a stand-in
 * for when the program is away, so its slices can be short. */
#define SLICE_EVERY (4 * MILLISECOND)
enum { TIDYING_SHARE = 16, REQUESTED_SHARE = 4 };
#define TIDYING_SLICE_MOST (12 * MILLISECOND)
#define REQUESTED_SLICE_MOST MILLISECOND
#define ABSENCE (20 * MILLISECOND)

/* How long a stand-in tries to find a moment at which it may stop the program. */
#define STAND_IN_PATIENCE (3 * SECOND)

/* With less in use, tidying only returns what is free. */
#define COLLECTED_LEAST (8 * MIB)
#define WATCHED_SIZE_LEAST MIB

/* Guarded by LOCK_COLLECTOR. Any thread reads next_time, which publishes nothing. */
PER_PROCESS static struct {
    uint64_t next_time;
    uint64_t last_slice;
    uint64_t last_timely; /* when the errand last got on */
    uint64_t next_try;    /* for the stand-in */
    bool is_requested, is_tidying;
    const char *request_failure;
} upkeep;

/* The same for next_size, which is 0 while there is no watcher. */
static void (*size_watcher)(void);
static size_t next_size;

/* A program that keeps its pages would rather take no fault, and a visit may take some. */
static bool is_worth_tidying(size_t size)
{
    return size >= QUIET_HEAP_LEAST && !LOAD_RELAXED(heap.keeps_pages);
}

bool upkeep_is_due(void)
{
    size_t size = heap_resident_bytes();
    if (UNLIKELY(LOAD_RELAXED(next_size)) && size >= LOAD_RELAXED(next_size))
        return true;
    return (is_worth_tidying(size) || errand_is_pending()) &&
           clock_coarse() >= LOAD_RELAXED(upkeep.next_time);
}

static struct look look(void)
{
    struct timespec used = { 0, 0 };
    uint64_t now = clock_now();
    /* A process whose work cannot be measured counts as busy. */
    bool is_known =
        syscall_if(ABLE_TO_TIME_PROCESS, SYS_clock_gettime, CLOCK_PROCESS_CPUTIME_ID, &used) == 0;
    return (struct look){ now, is_known ? nanoseconds_of(used) : now, heap_resident_bytes(),
                          heap.in_use };
}

static void consider_tidying(void)
{
    if (!options.idle || !is_worth_tidying(heap_resident_bytes()) || !quiet_wants_tidying(look()))
        return;
    upkeep.is_tidying = true;
    /* An audit checks wherever a collection could come. */
    if (collection_hooks.replace)
        collection_hooks.replace();
    errand_start(options.reclaim && !collection_hooks.replace && heap.in_use >= COLLECTED_LEAST);
}

static void note_errand_end(void)
{
    if (errand_is_pending() || !(upkeep.is_tidying || upkeep.is_requested))
        return;
    quiet_note_tidied(look());
    if (upkeep.is_requested)
        upkeep.request_failure = errand_failure();
    upkeep.is_tidying = upkeep.is_requested = false;
}

static uint64_t slice_after(uint64_t absence)
{
    return upkeep.is_requested ? size_min(absence / REQUESTED_SHARE, REQUESTED_SLICE_MOST)
                               : size_min(absence / TIDYING_SHARE, TIDYING_SLICE_MOST);
}

static void visit(struct task *task)
{
    (void)task;
    note_errand_end();
    if (!errand_is_pending())
        consider_tidying();
    uint64_t start = clock_now();
    errand_advance(start + slice_after(start - upkeep.last_slice));
    note_errand_end();
    upkeep.last_slice = upkeep.last_timely = clock_now();
    STORE_RELAXED(upkeep.next_time,
                  upkeep.last_slice + (errand_is_pending() ? SLICE_EVERY : QUIET_LOOK_EVERY));
    if (size_watcher) {
        size_watcher();
        STORE_RELAXED(next_size, size_max(heap_resident_bytes() / 4 * 5, WATCHED_SIZE_LEAST));
    }
}

/* A filter may kill for any call, once collection is forbidden. */
static bool may_visit(void)
{
    return !schedule_is_forbidden() && process_is_ready() && process_is_own();
}

void upkeep_visit(uintptr_t spill)
{
    if (may_visit())
        turn_take_unless_busy(&(struct task){ .run = visit, .spill = spill });
}

/* A filter may kill for asking. */
static bool may_have_unseen_handler(void)
{
    return !sandbox_allows(ABLE_TO_STOP_THREADS) || program_signals_bypass_stubs();
}

/* A handler may have interrupted anything: the program with a pointer in pieces, or Besom with a
 * lock held. The unwinder, too, reads a pipe from inside malloc. */
static bool is_fit_for_collecting(void)
{
    const uint32_t needed = LOCKS_FROM(LOCK_SHARED_HEAP, LOCK_KERNEL_HELD);
    if (!locks_take(needed, 0))
        return false;
    locks_give(needed);
    return !glibc_is_single_threaded() || !may_have_unseen_handler();
}

static void visit_if_fit(struct task *task)
{
    if (is_fit_for_collecting())
        visit(task);
    else
        STORE_RELAXED(upkeep.next_time, clock_now() + ABSENCE);
}

static void *visit_after_spill(uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth,
                               uintptr_t spill)
{
    (void)first, (void)second, (void)third, (void)fourth;
    if (spill >= *program_signal_handler_frame())
        turn_take_unless_busy(&(struct task){ .run = visit_if_fit, .spill = spill });
    return NULL;
}

/* A client of libgc counts on being collected only where it allocates. */
void upkeep_visit_after_wait(void)
{
    if (!schedule_has_client() && may_visit())
        call_with_spill(0, 0, 0, 0, visit_after_spill);
}

void upkeep_watch_size(void (*function)(void))
{
    size_watcher = function;
    STORE_RELAXED(next_size, WATCHED_SIZE_LEAST);
}

static void trim(struct task *task)
{
    uint64_t start = clock_now();
    size_t in_use = heap.in_use;
    if (!quiet_allows_trim(start, in_use))
        return;
    task->error = schedule_collect_in_turn(false);
    uint64_t now = clock_now();
    quiet_note_trim(now, now - start, in_use, heap.in_use);
}

void upkeep_collect_for_trim(uintptr_t spill)
{
    if (LOAD_RELAXED(options.reclaim) && heap.in_use >= QUIET_TRIMMED_LEAST && may_visit())
        turn_take(&(struct task){ .run = trim, .spill = spill });
}

void upkeep_request_errand(void)
{
    errand_start(true);
    if (collection_hooks.replace)
        errand_give_up(schedule_held_reason());
    upkeep.is_requested = true;
    upkeep.last_timely = clock_now();
    upkeep.next_try = upkeep.last_timely + ABSENCE;
    STORE_RELAXED(upkeep.next_time, 0);
}

bool upkeep_has_request(void)
{
    note_errand_end();
    return upkeep.is_requested;
}

const char *upkeep_request_failure(void)
{
    return upkeep.request_failure;
}

/* A program with one thread counts on having the process to itself: on the numbers of its
 * descriptors, and on being able to fork in a handler that has interrupted malloc. So it is held
 * still for all of the work, as if it did that itself. Returns NULL, or why nothing was done. */
static const char *do_in_its_place(void (*work)(void), const volatile uintptr_t *handler_frame)
{
    if (!glibc_is_single_threaded()) {
        work();
        return NULL;
    }
    uint64_t start = clock_now();
    const char *failure = pause_hold_program(handler_frame);
    if (failure)
        return failure;
    accounts_set_aside(false);
    work();
    world_let_go();
    accounts_note_stall(start);
    upkeep.last_timely = clock_now();
    return NULL;
}

static void advance_requested(void)
{
    errand_advance(clock_now() + REQUESTED_SLICE_MOST);
}

/* Why no moment will do for stopping the program, or NULL. */
static const char *stand_in_obstacle(void)
{
    if (schedule_has_client())
        return "a client of libgc is collected only while it allocates";
    if (glibc_is_single_threaded() && may_have_unseen_handler())
        return "the program has one thread, which does not allocate and may be in a signal handler "
               "that Besom cannot see";
    return NULL;
}

static const char *stand_in_for_a_slice(const volatile uintptr_t *handler_frame)
{
    uint64_t untimely = stats_notes.untimely_pauses;
    uint64_t collections = stats.collections_full;
    const char *failure = do_in_its_place(advance_requested, handler_frame);
    if (stats.collections_full != collections)
        upkeep.last_timely = clock_now();
    return failure == pause_untimely || stats_notes.untimely_pauses != untimely
               ? "the program has one thread, which neither allocates nor waits"
               : failure;
}

void upkeep_stand_in(const volatile uintptr_t *handler_frame)
{
    uint64_t now = clock_now();
    if (!upkeep_has_request() || now < size_max(upkeep.next_try, upkeep.last_slice + ABSENCE))
        return;
    if (schedule_is_forbidden()) {
        errand_give_up(schedule_held_reason());
        return;
    }
    const char *failure = stand_in_obstacle();
    if (!failure && !(failure = stand_in_for_a_slice(handler_frame)))
        return;
    upkeep.next_try = now + ABSENCE;
    if (now - upkeep.last_timely > STAND_IN_PATIENCE)
        errand_give_up(failure);
}

bool upkeep_drop_marking(void)
{
    return collection_phase() != PHASE_MARKING ||
           do_in_its_place(collection_wind_up, NULL) != pause_untimely;
}

void upkeep_reset_after_fork(void)
{
    if (heap_resident_bytes() >= QUIET_HEAP_LEAST)
        quiet_reset_after_fork(heap_resident_bytes(), heap.in_use);
}
