#include "process/hooks.h"

#include "audit/account.h"
#include "base/options.h"
#include "collect/pacer.h"
#include "collect/schedule.h"
#include "collect/upkeep.h"
#include "dirty/dirty.h"
#include "glibc/glibc.h"
#include "heap/block.h"
#include "leaks/command_pipe.h"
#include "leaks/final_snapshot.h"
#include "mark/helpers.h"
#include "mark/marker.h"
#include "os/clock.h"
#include "os/own_files.h"
#include "os/pagemap.h"
#include "os/quiet_write.h"
#include "os/region.h"
#include "os/sandbox.h"
#include "os/signal_mask.h"
#include "os/task_room.h"
#include "process/process.h"
#include "report/listener.h"
#include "report/log.h"
#include "twin/twin.h"
#include "world/program_signals.h"

/* Starts Besom if need be. False in a vfork child, and once a filter might kill for asking. */
static bool is_ours(void)
{
    if (!sandbox_is_open())
        return false;
    process_start();
    return process_is_own();
}

/* A trial's fork takes longer with each. */
void process_before_new_mapping(void)
{
    enum { MANY = 1024 };
    static _Atomic unsigned count;
    if (count < MANY && ++count == MANY && is_ours() && options.reclaim)
        sandbox_try_now();
}

void process_before_page_change(const void *start, size_t size)
{
    uintptr_t first = processor_untag((uintptr_t)start);
    struct range pages = { first, first + size };
    if (!range_size(range_overlap(pages, heap_small_area())) &&
        !range_size(range_overlap(pages, heap_large_area())))
        return;
    process_start();
    blocks_note_guard(pages);
    /* A marker that has already decided to read these pages directly must finish first. */
    markers_catch_up();
}

bool process_tracks_pages(void)
{
    return dirty_is_tracking() && is_ours() && dirty_is_tracking();
}

void process_before_address_limit(void)
{
    if (is_ours() || (process_has_started() && !sandbox_is_open()))
        window_tighten();
}

/* Lets the step that a collection is taking end first, unless that seems to wait for this thread.
 * In many short waits, because time that this thread spends stopped must not count. */
static void between_steps(void (*function)(void))
{
    uint64_t mask = signal_mask_block(PROGRAM_SIGNALS);
    bool has_lock = false;
    for (int wait = 0; wait < 100 && !has_lock; wait++)
        has_lock = lock_take_within(LOCK_COLLECTOR, 10 * MILLISECOND);
    function();
    if (has_lock)
        lock_give(LOCK_COLLECTOR);
    signal_mask_restore(mask);
}

static void suspend_markers(void)
{
    helpers_suspend();
    twin_suspend();
}

static void resume_markers(void)
{
    twin_resume();
    helpers_resume();
}

void process_before_confinement(void)
{
    if (!is_ours())
        return;
    listener_suspend();
    suspend_markers();
    if (options.snapshot[0])
        between_steps(final_snapshot_withdraw);
    if (!schedule_is_forbidden())
        pagemap_keep_open();
}

void process_after_confinement(void)
{
    if (!is_ours())
        return;
    if (options.snapshot[0])
        between_steps(final_snapshot_promise);
    resume_markers();
    listener_resume();
}

void process_before_jail(void)
{
    if (!is_ours())
        return;
    own_files_keep();
    pacer_read_limit();
    task_room_read_limit();
}

void process_after_jail(void)
{
    if (is_ours())
        own_files_drop_if_reachable();
}

static bool has(unsigned abilities, enum ability ability)
{
    return abilities >> ability & 1;
}

static void do_nothing(void)
{
}

/* Without the calls of a snapshot, the process cannot do what it was started for. */
void process_before_filter(unsigned threats)
{
    if (!is_ours())
        return;
    bool is_fatal = has(threats, ABLE_TO_COLLECT) || has(threats, ABLE_TO_SNAPSHOT);
    if (is_fatal)
        command_pipe_excuse("its seccomp filter forbids the calls that a report takes");
    listener_suspend();
    suspend_markers();
    if (is_fatal || has(threats, ABLE_TO_SCAN_PAGES) || has(threats, ABLE_TO_TRACK_PAGES))
        dirty_stop_tracking("the program's seccomp filter forbids it");
    if (is_fatal || has(threats, ABLE_TO_AUDIT_IN_DETAIL))
        program_signals_release_fatal();
    if (is_fatal)
        schedule_forbid("the program's seccomp filter could kill the collector");
    else if (has(threats, ABLE_TO_TRY))
        sandbox_try_now();
    if (options.log[0])
        between_steps(log_changes);
    quiet_write_prepare_for_filter();
    sandbox_withdraw(threats | (unsigned)is_fatal << ABLE_TO_COLLECT);
    between_steps(do_nothing);
    resume_markers();
    listener_resume();
}

void process_before_task(void)
{
    if (task_room_take() || !(helpers_are_running() || heap.marking) || !is_ours())
        return;
    suspend_markers();
    resume_markers();
}

/* The first pause would otherwise do both. With one thread, nothing can notice the descriptor, and
 * the trial's fork is quick. */
void process_before_thread(void)
{
    if (glibc_is_single_threaded() && is_ours() && options.reclaim) {
        task_room_read_limit();
        sandbox_try_now();
    }
    process_before_task();
}

/* Without starting Besom, and with no system call that a filter may kill for. */
static bool may_have_twin(void)
{
    return sandbox_is_open() && process_is_ready() && process_is_own();
}

bool process_before_leaving(void)
{
    bool is_noted = may_have_twin();
    if (is_noted)
        twin_suspend();
    return is_noted;
}

void process_after_staying(bool was_noted)
{
    if (was_noted && may_have_twin())
        twin_resume();
}

void process_before_wait_for_clones(void)
{
    if (is_ours())
        twin_forbid("the program waits for children that raise no SIGCHLD");
}

void process_stop_tracking(const char *reason)
{
    if (is_ours())
        dirty_stop_tracking(reason);
}

void process_before_own_faults(void)
{
    if (!is_ours())
        return;
    /* A fork might later have to wait for the program to hear of it. */
    sandbox_try_now();
    dirty_yield_tracking();
    markers_catch_up();
}

void process_note_ring(void)
{
    account_note_ring();
    if (is_ours() && !schedule_is_forbidden())
        root_memory_note_ring();
}

void process_after_wait(void)
{
    if (UNLIKELY(upkeep_is_due()))
        upkeep_visit_after_wait();
}

void process_forbid_collection(const char *reason)
{
    bool is_news = !schedule_is_forbidden();
    if (is_news)
        process_stop_tracking(reason);
    schedule_forbid(reason);
    if (is_news && options.log[0] && is_ours())
        between_steps(log_changes);
}
