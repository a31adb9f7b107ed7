#include "process/process.h"

#include "alloc/free.h"
#include "alloc/thread.h"
#include "arch/syscall.h"
#include "audit/life.h"
#include "base/options.h"
#include "collect/accounts.h"
#include "collect/schedule.h"
#include "collect/stats.h"
#include "dirty/pages.h"
#include "glibc/thread.h"
#include "heap/thread_heap.h"
#include "leaks/backtrace.h"
#include "leaks/final_snapshot.h"
#include "leaks/reclaimed.h"
#include "leaks/recording.h"
#include "leaks/sampling.h"
#include "leaks/sites.h"
#include "leaks/snapshot.h"
#include "mark/doubts.h"
#include "mark/helpers.h"
#include "mark/verify.h"
#include "os/descriptor.h"
#include "os/helper_thread.h"
#include "os/metadata.h"
#include "os/own_files.h"
#include "os/quiet_write.h"
#include "os/region.h"
#include "os/sandbox.h"
#include "os/signal_mask.h"
#include "process/hooks.h"
#include "report/listener.h"
#include "report/trace.h"
#include "roots/kernel_held.h"
#include "weak/annotations.h"
#include "world/stop_signal.h"
#include "world/world.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>
#include <unistd.h>
#include <valgrind/valgrind.h>

/* glibc's lock on its list of streams. */
void _IO_list_lock(void);
void _IO_list_unlock(void);
void _IO_list_resetlock(void);

static const _Atomic int not_ready;
struct process process = { .ready = &not_ready };

static struct lock start_lock; /* guards the next three */
static _Atomic int *fork_witness;
static long own_id;
static bool options_are_provisional; /* they were read before there was an environment */

static atomic_bool had_orphaned_locks; /* only ever set */
static bool has_loaded;                /* the constructor has run */

static THREAD_LOCAL bool fork_takes_locks;
static uint64_t mask_before_fork; /* guarded by the locks that the forking thread holds */

bool process_has_started(void)
{
    return __atomic_load_n(&process.ready, __ATOMIC_ACQUIRE) != &not_ready;
}

bool process_is_own(void)
{
    return raw_syscall(SYS_getpid) == LOAD_RELAXED(own_id);
}

bool process_may_have_orphaned_locks(void)
{
    return had_orphaned_locks ||
           (!*process.ready && (!__libc_single_threaded || collector_lock.state != LOCK_FREE));
}

static bool wants_stacks(void)
{
    return process.records || options.audit[0];
}

static void prepare_to_observe(void)
{
    if (process.observed)
        thread_close_fast_paths();
    if (process.records)
        recording_init();
    if (wants_stacks())
        backtrace_init();
    if (process.records || options.listen) {
        glibc_thread_learn();
        snapshot_note_start();
    }
    if (options.snapshot[0] || options.verify)
        metadata_deferred_signals = ~signal_bit(STOP_SIGNAL);
}

static void apply_options(void)
{
    options_are_provisional = !environ;
    options_load();
    sandbox_init();
    /* Valgrind cannot give a thread descriptors of its own. */
    options.listen &= !RUNNING_ON_VALGRIND;
    bool is_checked = RUNNING_ON_VALGRIND || options.audit[0];
    process.records = !is_checked && (options.snapshot[0] || options.sample);
    process.observed = is_checked || process.records;
    process.quarantines = RUNNING_ON_VALGRIND;
    process.caches = !is_checked && !options.ignore_free;
    size_classes_init(options.past_end);
    if (options.ignore_free)
        doubts_pad_all();
    if (options.verify)
        verify_init();
    free_init();
    pacer_init();
    prepare_to_observe();
    audited_start();
    if (options.trace[0])
        collector_call(trace_open);
}

static _Atomic int *create_fork_witness(void)
{
    static _Atomic int unwiped;
    void *page = region_start(REGION_FORK_WITNESS);
    if (!region_commit(REGION_FORK_WITNESS, PAGE_BYTES))
        return &unwiped;
    raw_syscall(SYS_madvise, page, range_size(region_committed(REGION_FORK_WITNESS)),
                MADV_WIPEONFORK);
    return page;
}

static void start(void)
{
    quiet_write_init();
    heap_init();
    thread_init();
    apply_options();
    descriptors_prepare_at_start();
    fork_witness = create_fork_witness();
}

/* Nothing that speaks of the parent's threads or address space may be used again. */
static void become_child(struct thread_heap *survivor)
{
    sandbox_reset_after_fork();
    own_files_reset_after_fork();
    world_reset_after_fork();
    helper_threads_reset_after_fork();
    helpers_reset_after_fork();
    page_tracking_reset_after_fork();
    thread_heaps_adopt_after_fork(survivor, (pid_t)raw_syscall(SYS_gettid));
    collection_reset_after_fork();
    stats_reset_after_fork();
    trace_reset_after_fork();
    if (!process.observed && !options.listen)
        return;
    audited_reset_after_fork();
    sites_reset_after_fork();
    sampling_reset_after_fork();
    reclaimed_reset_after_fork();
    snapshot_note_start();
    listener_reset_after_fork();
    if (!had_orphaned_locks)
        final_snapshot_promise();
}

static void declare_ready(void)
{
    STORE_RELAXED(own_id, raw_syscall(SYS_getpid));
    *fork_witness = 1;
    __atomic_store_n(&process.ready, fork_witness, __ATOMIC_RELEASE);
}

static void lock_out_helpers(void)
{
    /* The listener may have to stop this thread before it lets go. */
    uint64_t mask = signal_mask_block_all_but(STOP_SIGNAL);
    listener_before_fork();
    mask_before_fork = mask;
    lock_acquire(&verify_lock);
}

/* A thread in stdio holds a stream's lock and may want the heap's, so stdio's come first. */
static void lock_before_fork(void)
{
    if (wants_stacks())
        backtrace_before_fork();
    _IO_list_lock();
    uint64_t mask = collector_enter();
    lock_acquire(&shared_heap_lock);
    lock_acquire(&annotations_lock);
    heap_lock_all();
    lock_acquire(&sites_lock);
    lock_acquire(&metadata_lock);
    signal_mask_block_all();
    kernel_held_lock();
    window_lock();
    mask_before_fork = mask;
}

static uint64_t unlock_after_fork(void)
{
    uint64_t mask = mask_before_fork;
    if (!fork_takes_locks) {
        lock_release(&verify_lock);
        listener_after_fork();
        return mask;
    }
    window_unlock();
    kernel_held_unlock();
    lock_release(&metadata_lock);
    lock_release(&sites_lock);
    heap_unlock_all();
    lock_release(&annotations_lock);
    lock_release(&shared_heap_lock);
    lock_release(&collector_lock);
    return mask;
}

/* With one thread, a lock can only be held by code that a signal handler has interrupted to fork,
 * and both processes return to that code. Marker threads need only be kept out of the metadata. */
static void before_fork(void)
{
    process_start();
    runtime_before_task();
    fork_takes_locks = !__libc_single_threaded;
    if (fork_takes_locks)
        lock_before_fork();
    else
        lock_out_helpers();
}

static void after_fork_in_parent(void)
{
    signal_mask_restore(unlock_after_fork());
    if (fork_takes_locks)
        _IO_list_unlock();
    if (fork_takes_locks && wants_stacks())
        backtrace_after_fork(false);
}

static void after_fork_in_child(void)
{
    uint64_t mask = unlock_after_fork();
    if (fork_takes_locks)
        _IO_list_resetlock();
    if (wants_stacks())
        backtrace_after_fork(true);
    become_child(thread_own_heap());
    declare_ready();
    if (has_loaded)
        listener_resume();
    signal_mask_restore(mask);
}

void process_register_fork_handlers(void)
{
    static atomic_flag registered;
    if (!atomic_flag_test_and_set(&registered))
        pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void process_start_slowly(void)
{
    int saved_errno = errno;
    /* A handler may make a call that comes here too. */
    uint64_t mask = signal_mask_block_all_but(STOP_SIGNAL);
    lock_acquire(&start_lock);
    if (!fork_witness) {
        start();
        declare_ready();
    } else if (!*fork_witness) {
        had_orphaned_locks = process_may_have_orphaned_locks();
        become_child(NULL);
        declare_ready();
    }
    lock_release(&start_lock);
    process_register_fork_handlers();
    signal_mask_restore(mask);
    errno = saved_errno;
}

/* A program that never allocates need not start at all, unless it is to leave a file. */
__attribute__((constructor)) static void at_load(void)
{
    quiet_write_init();
    if (options_are_provisional)
        apply_options();
    else if (getenv(OPTIONS_VARIABLE) || getenv(OPTIONS_AUDIT_VARIABLE))
        process_start();
    if (wants_stacks())
        backtrace_load();
    final_snapshot_prepare();
    audited_prepare();
    has_loaded = true;
    listener_resume();
}

static void write_outputs(void)
{
    if (collection_phase() == PHASE_SWEEPING)
        collection_sweep(SIZE_MAX);
    if (options.stats[0])
        stats_write();
    trace_close();
}

__attribute__((destructor)) static void at_exit(void)
{
    audited_exit();
    if (!process_has_started() || !(options.stats[0] || options.trace[0]))
        return;
    process_start();
    entry_spill = 0;
    if (process_is_own())
        collector_call(write_outputs);
}
