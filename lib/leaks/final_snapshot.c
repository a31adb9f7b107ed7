#include "leaks/final_snapshot.h"

#include "arch/processor.h"
#include "base/message.h"
#include "base/options.h"
#include "checkers/checkers.h"
#include "collect/schedule.h"
#include "leaks/command_pipe.h"
#include "leaks/crash_stack.h"
#include "leaks/freeing.h"
#include "leaks/heap_check.h"
#include "leaks/misuse.h"
#include "leaks/recording.h"
#include "leaks/sites.h"
#include "leaks/snapshot_delivery.h"
#include "os/clock.h"
#include "os/helper_thread.h"
#include "os/readiness.h"
#include "os/sandbox.h"
#include "os/signal_mask.h"
#include "world/program_signals.h"
#include "world/tasks.h"

#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/resource.h>

/* A collection that takes longer is waiting for the code that a signal has interrupted. */
#define COLLECTION_PATIENCE (20 * SECOND)

enum { DESCRIPTORS_NEEDED = 16 };

struct ending {
    enum snapshot_cause cause;
    int signal;
    struct stopped_thread thread;
    bool has_stopped_world;
    uint64_t serial; /* under which it was sent, or 0 */
};

/* Guarded by the collector's lock; in the child of a fork, by there being one thread. */
static bool is_taken;

static void (*dismiss_listener)(void); /* set once, when Besom is loaded */

static bool is_wanted(void)
{
    return recording_is_on() && options.snapshot[0] && !schedule_is_forbidden() &&
           sandbox_is_known_to_allow(ABLE_TO_SNAPSHOT);
}

bool final_snapshot_hold_off(void)
{
    return is_wanted() && program_signals_defer();
}

void final_snapshot_promise(void)
{
    is_taken = false;
    if (!process_may_have_orphaned_locks() && is_wanted()) {
        snapshot_promise();
        return;
    }
    command_pipe_introduce(snapshot_start_time());
    if (process_may_have_orphaned_locks())
        command_pipe_excuse("it was forked among threads by a call that runs no fork handlers");
}

void final_snapshot_withdraw(void)
{
    if (is_wanted())
        snapshot_withdraw();
}

/* A program that leaks memory may have leaked all its descriptors too. Returns the old limit. */
static struct rlimit allow_more_descriptors(void)
{
    struct rlimit limit = { 0, RLIM_INFINITY };
    raw_syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    struct rlimit raised = { size_min(limit.rlim_cur + DESCRIPTORS_NEEDED, limit.rlim_max),
                             limit.rlim_max };
    raw_syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, &raised, NULL);
    return limit;
}

/* Those of which even the first process of a PID namespace dies, once the instruction is run again.
 */
static uint64_t faults(void)
{
    return signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL) | signal_bit(SIGFPE);
}

static void take(void *context, uintptr_t spill)
{
    (void)spill;
    struct ending *ending = context;
    struct snapshot snapshot = { .own = &ending->thread,
                                 .has_crashed =
                                     ending->signal && faults() & signal_bit(ending->signal) };
    struct rlimit descriptors = allow_more_descriptors();
    const char *failure = snapshot_stop(&snapshot, ending->cause, true);
    snapshot.process.signal = (uint32_t)ending->signal;
    snapshot_deliver(&snapshot, failure);
    raw_syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, &descriptors, NULL);
    ending->has_stopped_world = !failure;
    ending->serial = failure ? 0 : snapshot.pipe_serial;
}

/* After a fatal signal no thread runs again. It dies on its own stack, where a debugger looks. */
static void take_under_lock(struct ending *ending)
{
    char *top = private_stack_top(0);
    signal_mask_block(ALL_SIGNALS);
    if (top && !is_taken)
        call_on_stack(take, ending, top - CACHE_LINE_BYTES);
    if (ending->signal)
        program_signal_die_of(ending->signal);
    else
        is_taken |= !snapshot_cause_is_check(ending->cause);
    if (ending->has_stopped_world)
        world_resume();
}

static bool can_be_taken(void)
{
    if (recording_is_on() && schedule_is_forbidden())
        command_pipe_excuse("Besom had given up looking at its memory, which it may share");
    if (!is_wanted() || process_may_have_orphaned_locks())
        return false;
    process_start();
    return process_is_own();
}

static void take_once(struct ending *ending)
{
    if (!can_be_taken())
        return;
    /* Born in a jail, a process can only prove that it has no other thread at all. */
    if (dismiss_listener && !tasks_can_be_counted())
        dismiss_listener();
    ending->thread.id = (pid_t)raw_syscall(SYS_gettid);
    uint64_t mask = signal_mask_block(PROGRAM_SIGNALS);
    if (!ending->signal)
        checkers_find_runtime_blocks();
    if (lock_take_within(LOCK_COLLECTOR, COLLECTION_PATIENCE)) {
        take_under_lock(ending);
        lock_give(LOCK_COLLECTOR);
    }
    signal_mask_restore(mask);
}

void *final_snapshot_after_spill(uintptr_t cause, uintptr_t second, uintptr_t third,
                                 uintptr_t fourth, uintptr_t spill)
{
    (void)second, (void)third, (void)fourth;
    struct ending ending = { .cause = (enum snapshot_cause)cause, .thread.spill = spill };
    take_once(&ending);
    return (void *)ending.serial;
}

static void check_heap(void *unused, uintptr_t spill)
{
    (void)unused, (void)spill;
    if (snapshot_stop(&(struct snapshot){ 0 }, SNAPSHOT_ON_REQUEST, true))
        return;
    freeing_check_heap();
    world_resume();
}

void final_snapshot_forgo(void)
{
    if (!heap_check_is_on || !can_be_taken())
        return;
    uint64_t mask = signal_mask_block(PROGRAM_SIGNALS);
    if (lock_take_within(LOCK_COLLECTOR, COLLECTION_PATIENCE)) {
        char *top = private_stack_top(0);
        if (top)
            call_on_stack(check_heap, NULL, top - CACHE_LINE_BYTES);
        lock_give(LOCK_COLLECTOR);
    }
    signal_mask_restore(mask);
    misuse_tell();
}

/* But for SIGSYS, after which a filter may kill for any call, and the real-time ones. */
static uint64_t fatal_signals(void)
{
    static const uint8_t others[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTRAP,  SIGABRT, SIGUSR1,
                                      SIGUSR2, SIGPIPE, SIGALRM, SIGTERM,  SIGXCPU, SIGXFSZ,
                                      SIGPROF, SIGPWR,  SIGIO,   SIGVTALRM };
    uint64_t signals = faults();
    for (size_t i = 0; i < COUNT_OF(others) && raw_syscall(SYS_getpid) != 1; i++)
        signals |= signal_bit(others[i]);
    return signals;
}

/* Of two fatal signals the first counts. A fork into a new namespace inherits this handler. */
static void at_fatal_signal(int number, siginfo_t *info, void *context)
{
    (void)info;
    if (!(fatal_signals() & signal_bit(number)))
        return;
    signal_mask_block(PROGRAM_SIGNALS);
    take_once(&(struct ending){ SNAPSHOT_AT_SIGNAL, number, .thread.context = context });
    program_signal_die_of(number);
}

static void at_exit(int status, void *unused)
{
    (void)status, (void)unused;
    final_snapshot_take(SNAPSHOT_AT_EXIT);
}

static void at_quick(void)
{
    final_snapshot_take(SNAPSHOT_AT_IMMEDIATE_EXIT);
}

/* Handlers run last first, and the one that runs destructors is registered after this. */
void final_snapshot_prepare(void (*suspend_listener)(void))
{
    dismiss_listener = suspend_listener;
    if (recording_is_on() && options.snapshot[0] && !sandbox_allows(ABLE_TO_SNAPSHOT))
        message_print("there will be no snapshot, because a seccomp filter forbids its calls");
    if (!is_wanted())
        return;
    if (on_exit(at_exit, NULL) != 0 || at_quick_exit(at_quick) != 0)
        message_print("there is no memory to arrange for a snapshot at exit");
    program_signals_catch_fatal(at_fatal_signal, fatal_signals());
    crash_stack_install();
    /* Its path comes from /proc, which a jail may hide by the time that it allocates. */
    sites_note_module(getauxval(AT_ENTRY));
    final_snapshot_promise();
}
