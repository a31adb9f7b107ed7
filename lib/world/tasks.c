#include "world/tasks.h"

#include "glibc/glibc.h"
#include "os/emulator.h"
#include "os/helper_thread.h"
#include "os/own_files.h"
#include "os/proc_text.h"
#include "os/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

static atomic_bool has_foreign_threads; /* only ever set */

/* QEMU has one. Set while the program has no other thread. */
static struct {
    unsigned ids[4];
    size_t count;
} emulator_threads;

/* The main thread's, in a process that has left /proc behind. */
static bool read_kept_stat(char text[STAT_BYTES])
{
    memset(text, 0, STAT_BYTES);
    return raw_syscall(SYS_pread64, own_file_kept(OWN_STAT), text, STAT_BYTES - 1, 0) > 0;
}

static size_t count_in_proc(void)
{
    /* The directory has a link for each thread, besides the usual two. */
    struct stat status = { 0 };
    char text[STAT_BYTES];
    if (raw_syscall(SYS_newfstatat, AT_FDCWD, TASK_DIRECTORY, &status, 0) == 0)
        return size_excess(status.st_nlink, 2 + emulator_threads.count);
    return read_kept_stat(text) ? proc_stat_field(text, THREADS_FIELD) : 0;
}

void tasks_note_foreign_thread(void)
{
    has_foreign_threads = true;
}

static void note_if_exists(unsigned thread, void *any)
{
    *(bool *)any |= task_exists((pid_t)raw_syscall(SYS_getpid), (pid_t)thread);
}

/* The kernel lets only a lone thread unshare its thread group, which then changes nothing. Where
 * that call is refused, libc's word must do. */
static bool is_alone(void)
{
    long error = syscall_if(ABLE_TO_PROVE_SOLITUDE, SYS_unshare, CLONE_THREAD);
    if (!error || error == -EINVAL)
        return !error;
    bool has_helpers = false;
    helper_threads_visit(note_if_exists, &has_helpers);
    return glibc_is_single_threaded() && !has_foreign_threads && !has_helpers;
}

size_t tasks_count(void)
{
    size_t count = count_in_proc();
    return count ? count : is_alone();
}

bool tasks_can_be_counted(void)
{
    return count_in_proc();
}

static void note_if_other(unsigned thread, void *unused)
{
    (void)unused;
    if (thread != raw_syscall(SYS_gettid) &&
        emulator_threads.count < COUNT_OF(emulator_threads.ids))
        emulator_threads.ids[emulator_threads.count++] = thread;
}

void tasks_note_solitude(void)
{
    if (!emulator_is_present())
        return;
    emulator_threads.count = 0;
    proc_visit_numbers(TASK_DIRECTORY, note_if_other, NULL);
}

struct listing {
    void (*visit)(unsigned thread, void *context);
    void *context;
};

static void visit_if_programs(unsigned thread, void *context)
{
    const struct listing *listing = context;
    for (size_t i = 0; i < emulator_threads.count; i++)
        if (emulator_threads.ids[i] == thread)
            return;
    listing->visit(thread, listing->context);
}

bool tasks_list(void (*visit)(unsigned thread, void *context), void *context)
{
    return proc_visit_numbers(TASK_DIRECTORY, visit_if_programs,
                              &(struct listing){ visit, context });
}

bool task_exists(pid_t process, pid_t thread)
{
    /* It is the quicker, and a pause asks about every thread. */
    if (sandbox_is_known_to_allow(ABLE_TO_START_HELPERS))
        return raw_syscall(SYS_tgkill, process, thread, 0) != -ESRCH;
    siginfo_t info = { .si_code = SI_QUEUE };
    return syscall_if(ABLE_TO_STOP_THREADS, SYS_rt_tgsigqueueinfo, process, thread, 0, &info) !=
           -ESRCH;
}

enum task_kind task_kind_of(pid_t thread)
{
    char path[PROC_PATH_BYTES];
    char text[STAT_BYTES];
    proc_path(path, TASK_DIRECTORY, (unsigned)thread, "/stat");
    if (!proc_read_start(path, text, sizeof text) &&
        !(thread == raw_syscall(SYS_getpid) && read_kept_stat(text)))
        return TASK_ORDINARY;
    const char *state = strrchr(text, ')');
    if (state && strncmp(state, ") Z", 3) == 0)
        return TASK_ENDING;
    uint64_t flags = proc_stat_field(text, FLAGS_FIELD);
    if (flags & FLAG_EXITING)
        return TASK_ENDING;
    return flags & (FLAG_IO_WORKER | FLAG_USER_WORKER) ? TASK_KERNEL_WORKER : TASK_ORDINARY;
}

static void store_value(uint64_t value, void *destination)
{
    *(uint64_t *)destination = value;
}

bool task_has_pending_signal(pid_t thread, int number)
{
    char path[PROC_PATH_BYTES];
    uint64_t pending = 0;
    proc_path(path, TASK_DIRECTORY, (unsigned)thread, "/status");
    proc_visit_labelled(path, "SigPnd:", store_value, &pending);
    return pending >> (number - 1) & 1;
}
