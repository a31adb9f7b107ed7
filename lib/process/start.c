#include "process/process.h"

#include "alloc/free.h"
#include "audit/life.h"
#include "base/options.h"
#include "checkers/checkers.h"
#include "collect/collection.h"
#include "collect/pacer.h"
#include "collect/turn.h"
#include "glibc/glibc.h"
#include "glibc/thread.h"
#include "leaks/backtrace.h"
#include "leaks/final_snapshot.h"
#include "leaks/memcheck.h"
#include "leaks/recording.h"
#include "leaks/snapshot.h"
#include "mark/doubts.h"
#include "mark/verify.h"
#include "os/descriptor.h"
#include "os/metadata.h"
#include "os/quiet_write.h"
#include "os/sandbox.h"
#include "os/signal_mask.h"
#include "process/hooks.h"
#include "profile/profile.h"
#include "report/listener.h"
#include "report/log.h"
#include "report/stats_file.h"
#include "report/trace.h"
#include "world/tasks.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <valgrind/valgrind.h>

static bool options_are_provisional; /* they were read before there was an environment */
static bool has_loaded;

bool process_has_loaded(void)
{
    return has_loaded;
}

static bool wants_stacks(void)
{
    return recording_is_on() || options.audit[0] || options.profile[0];
}

static void choose_observer(void)
{
    if (options.audit[0])
        audit_observe();
    else if (RUNNING_ON_VALGRIND)
        memcheck_observe();
    else if (options.profile[0])
        profile_observe();
    else if (options.snapshot[0] || options.sample || options.check_heap)
        recording_observe();
    if (observer)
        thread_close_fast_paths();
    if (wants_stacks())
        backtrace_init();
    if (recording_is_on() || options.listen) {
        glibc_thread_learn();
        snapshot_note_start();
    }
}

static void apply_options(void)
{
    options_are_provisional = !environ;
    options_load();
    sandbox_init();
    /* Valgrind cannot give a thread descriptors of its own. */
    options.listen &= !RUNNING_ON_VALGRIND;
    size_classes_init(options.past_end);
    if (options.ignore_free)
        doubts_pad_all();
    if (options.verify)
        verify_init();
    locks.are_checked = options.verify;
    if (options.snapshot[0] || options.verify)
        metadata_deferred_signals = PROGRAM_SIGNALS;
    free_init();
    pacer_init();
    choose_observer();
    audited_start();
    if (options.trace[0])
        turn_call(trace_open);
    if (options.log[0])
        turn_call(log_open);
}

void process_start_slowly(void)
{
    int saved_errno = errno;
    /* A handler may make a call that comes here too. */
    uint64_t mask = lock_take_blocking(LOCK_START, PROGRAM_SIGNALS);
    if (!process_has_started()) {
        quiet_write_init();
        heap_init();
        thread_init();
        if (glibc_is_single_threaded())
            tasks_note_solitude();
        if (!processor_understands_setjmp())
            process_forbid_collection("this glibc scrambles a jmp_buf in an unknown way");
        apply_options();
        descriptors_prepare_at_start();
    } else if (!process_is_ready()) {
        process_become_child_unprepared();
    }
    if (!process_is_ready())
        process_declare_ready();
    lock_give(LOCK_START);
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
    if (options.snapshot[0] || options.listen)
        checkers_init();
    final_snapshot_prepare(listener_suspend);
    audited_prepare();
    has_loaded = true;
    listener_resume();
}

static void write_outputs(void)
{
    collection_finish_sweep();
    if (options.stats[0])
        stats_file_write();
    trace_close();
}

__attribute__((destructor)) static void at_exit(void)
{
    audited_exit();
    process_before_leaving();
    if (!process_has_started() || !(options.stats[0] || options.trace[0]))
        return;
    process_start();
    if (process_is_own())
        turn_call(write_outputs);
}
