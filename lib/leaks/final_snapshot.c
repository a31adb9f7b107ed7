#include "leaks/final_snapshot.h"

#include "arch/processor.h"
#include "base/message.h"
#include "base/options.h"
#include "collect/schedule.h"
#include "leaks/recording.h"
#include "leaks/snapshot.h"
#include "leaks/snapshot_stream.h"
#include "os/clock.h"
#include "os/helper_thread.h"
#include "os/readiness.h"
#include "os/sandbox.h"
#include "os/signal_mask.h"
#include "world/program_signals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* A collection that takes longer is waiting for the code that a signal has interrupted. */
#define COLLECTION_PATIENCE (20 * SECOND)

enum { DESCRIPTORS_NEEDED = 16 };

struct ending {
    enum snapshot_cause cause;
    int signal;
    struct stopped_thread thread;
};

/* Guarded by the collector's lock; in the child of a fork, by there being one thread. */
static bool is_taken;
static char path[PATH_MAX], partial_path[PATH_MAX + sizeof SNAPSHOT_PARTIAL_SUFFIX];

static bool is_wanted(void)
{
    return recording_is_on() && options.snapshot[0] && !schedule_is_forbidden() &&
           sandbox_is_known_to_allow(ABLE_TO_SNAPSHOT);
}

bool final_snapshot_hold_off(void)
{
    return is_wanted() && program_signals_defer();
}

/* Returns a descriptor or a negative error number. Only a plain file is ever replaced. */
static long create_partial(void)
{
    struct stat status = { .st_mode = S_IFREG };
    if (!options_expand_path(options.snapshot, path))
        return -ENAMETOOLONG;
    raw_syscall(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW);
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? -EISDIR : -EEXIST;
    stpcpy(stpcpy(partial_path, path), SNAPSHOT_PARTIAL_SUFFIX);
    raw_syscall(SYS_unlinkat, AT_FDCWD, partial_path, 0);
    return raw_syscall(SYS_openat, AT_FDCWD, partial_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                       S_IRUSR | S_IWUSR);
}

void final_snapshot_promise(void)
{
    is_taken = false;
    long file = is_wanted() ? create_partial() : -1;
    if (file >= 0)
        raw_syscall(SYS_close, file);
}

void final_snapshot_withdraw(void)
{
    if (is_wanted() && partial_path[0])
        raw_syscall(SYS_unlinkat, AT_FDCWD, partial_path, 0);
}

static long write_file(const struct snapshot *snapshot, const char *failure)
{
    long file = create_partial();
    if (file < 0)
        return file;
    long error = 0;
    if (failure)
        snapshot_stream_refuse((int)file, failure);
    else
        error = snapshot_write(snapshot, (int)file);
    long closed = raw_syscall(SYS_close, file);
    if (error || closed)
        return error ? error : closed;
    return raw_syscall(SYS_renameat, AT_FDCWD, partial_path, AT_FDCWD, path);
}

/* `besom leaks` removes its folder when the first process ends. */
static bool has_outlived_command(long error)
{
    return error == -ENOENT && options.first_process &&
           raw_syscall(SYS_getpid) != options.first_process;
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

static void write_or_explain(const struct snapshot *snapshot, const char *failure)
{
    long error = write_file(snapshot, failure);
    if (error && !has_outlived_command(error))
        message_print("cannot write the snapshot %s: %s", path, strerrordesc_np((int)-error));
}

/* After a fatal signal no thread runs again. */
static void take(void *context, uintptr_t spill)
{
    (void)spill;
    const struct ending *ending = context;
    struct snapshot snapshot = { .own = &ending->thread };
    struct rlimit descriptors = allow_more_descriptors();
    const char *failure = snapshot_stop(&snapshot, ending->cause, true);
    snapshot.process.signal = (uint32_t)ending->signal;
    write_or_explain(&snapshot, failure);
    raw_syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, &descriptors, NULL);
    if (ending->signal)
        program_signal_die_of(ending->signal);
    if (!failure)
        world_resume();
}

static void take_once(struct ending *ending)
{
    if (!is_wanted() || process_may_have_orphaned_locks())
        return;
    process_start();
    if (!process_is_own())
        return;
    ending->thread.id = (pid_t)raw_syscall(SYS_gettid);
    uint64_t mask = signal_mask_block(PROGRAM_SIGNALS);
    if (lock_take_within(LOCK_COLLECTOR, COLLECTION_PATIENCE)) {
        char *top = private_stack_top(0);
        signal_mask_block(ALL_SIGNALS);
        if (top && !is_taken)
            call_on_stack(take, ending, top - CACHE_LINE_BYTES);
        is_taken = true;
        lock_give(LOCK_COLLECTOR);
    }
    signal_mask_restore(mask);
}

void *final_snapshot_after_spill(uintptr_t cause, uintptr_t second, uintptr_t third,
                                 uintptr_t fourth, uintptr_t spill)
{
    (void)second, (void)third, (void)fourth;
    take_once(&(struct ending){ .cause = (enum snapshot_cause)cause, .thread.spill = spill });
    return NULL;
}

/* Of two fatal signals the first counts. */
static void at_fatal_signal(int number, siginfo_t *info, void *context)
{
    (void)info;
    signal_mask_block(PROGRAM_SIGNALS);
    take_once(&(struct ending){ SNAPSHOT_AT_SIGNAL, number, { .context = context } });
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
void final_snapshot_prepare(void)
{
    if (recording_is_on() && options.snapshot[0] && !sandbox_allows(ABLE_TO_SNAPSHOT))
        message_print("there will be no snapshot, because a seccomp filter forbids its calls");
    if (!is_wanted())
        return;
    if (on_exit(at_exit, NULL) != 0 || at_quick_exit(at_quick) != 0)
        message_print("there is no memory to arrange for a snapshot at exit");
    program_signals_catch_fatal(at_fatal_signal, signal_bit(SIGTERM) | signal_bit(SIGINT));
    final_snapshot_promise();
}
