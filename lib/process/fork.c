#include "process/process.h"

#include "alloc/observer.h"
#include "alloc/thread.h"
#include "arch/syscall.h"
#include "audit/life.h"
#include "base/options.h"
#include "collect/collection.h"
#include "collect/stats.h"
#include "collect/upkeep.h"
#include "glibc/glibc.h"
#include "leaks/backtrace.h"
#include "leaks/final_snapshot.h"
#include "leaks/sampling.h"
#include "leaks/sites.h"
#include "leaks/snapshot.h"
#include "os/descriptor.h"
#include "os/lock.h"
#include "os/signal_mask.h"
#include "process/hooks.h"
#include "profile/profile.h"
#include "report/listener.h"
#include "report/log.h"
#include "report/trace.h"
#include "world/tasks.h"
#include "world/thread_state.h"

#include <pthread.h>
#include <string.h>

/* With one thread, any other lock can only be held by code that a signal handler has interrupted to
 * fork, and both processes return to that code. */
#define LOCKS_OF_HELPERS \
    (LOCKS_FROM(LOCK_LISTENER_CONTROL, LOCK_LISTENER_WORK) | LOCK_BIT(LOCK_VERIFY))
#define LOCKS_OF_THREADS \
    (LOCKS_FROM(LOCK_LISTENER_CONTROL, LOCK_KERNEL_HELD) | LOCK_BIT(LOCK_WINDOW))

extern char per_process_start[] __asm__("__start_besom_per_process")
    __attribute__((visibility("hidden")));
extern char per_process_end[] __asm__("__stop_besom_per_process")
    __attribute__((visibility("hidden")));

/* Guarded by the locks that the forking thread holds. */
static struct forking {
    bool has_threads;
    uint64_t mask;
} forking;

/* Nothing that speaks of the parent's threads or address space may be used again. */
static void become_child(struct thread_heap *survivor)
{
    memset(per_process_start, 0, (uintptr_t)per_process_end - (uintptr_t)per_process_start);
    locks_free_after_fork();
    thread_states_reset_after_fork();
    descriptors_close_all();
    thread_heaps_adopt_after_fork(survivor, (pid_t)raw_syscall(SYS_gettid));
    collection_reset_after_fork();
    stats_reset_after_fork();
    upkeep_reset_after_fork();
    trace_reset_after_fork();
    log_reset_after_fork();
    if (!observer && !options.listen)
        return;
    audited_reset_after_fork();
    sites_reset_after_fork();
    profile_reset_after_fork();
    sampling_countdown = 0; /* so that it draws a sample of its own */
    snapshot_note_start();
    listener_reset_after_fork();
}

/* The listener and the deputy change nothing in the heap of a program with one thread while that
 * runs. So the locks that they held at its fork, to stop it or to let it go, guard sound data. */
static void free_locks_of_listener(void)
{
    if (glibc_is_single_threaded() && lock_is_taken(LOCK_LISTENER_WORK))
        locks_give(LOCKS_FROM(LOCK_LISTENER_WORK, LOCK_METADATA));
}

void process_become_child_unprepared(void)
{
    process_may_have_orphaned_locks(); /* it can only be known now */
    free_locks_of_listener();
    become_child(NULL);
    final_snapshot_promise();
}

/* A thread in stdio holds a stream's lock and may want the heap's, so stdio's come first. */
static void before_fork(void)
{
    process_start();
    process_before_task();
    bool has_threads = !glibc_is_single_threaded();
    if (has_threads && observer)
        backtrace_before_fork();
    if (has_threads)
        glibc_streams_lock();
    uint64_t mask = signal_mask_block(PROGRAM_SIGNALS);
    locks_take(has_threads ? LOCKS_OF_THREADS : LOCKS_OF_HELPERS, FOREVER);
    forking = (struct forking){ has_threads, mask };
}

static struct forking unlock(void)
{
    struct forking ended = forking;
    locks_give(ended.has_threads ? LOCKS_OF_THREADS : LOCKS_OF_HELPERS);
    return ended;
}

static void after_fork_in_parent(void)
{
    struct forking ended = unlock();
    signal_mask_restore(ended.mask);
    if (ended.has_threads)
        glibc_streams_unlock();
    if (ended.has_threads && observer)
        backtrace_after_fork(false);
}

static void after_fork_in_child(void)
{
    struct forking ended = unlock();
    if (ended.has_threads)
        glibc_streams_reset_lock();
    if (observer)
        backtrace_after_fork(true);
    tasks_note_solitude();
    become_child(thread_own_heap());
    process_declare_ready();
    if (observer)
        final_snapshot_promise();
    if (process_has_loaded())
        listener_resume();
    signal_mask_restore(ended.mask);
}

void process_register_fork_handlers(void)
{
    static atomic_flag registered;
    if (!atomic_flag_test_and_set(&registered))
        pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
