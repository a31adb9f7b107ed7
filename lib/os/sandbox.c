#include "os/sandbox.h"

#include "arch/processor.h"
#include "base/options.h"
#include "os/lock.h"
#include "os/pagemap.h"
#include "os/proc_text.h"
#include "os/signal_mask.h"

#include <fcntl.h>
#include <linux/ioctl.h>
#include <linux/userfaultfd.h>
#include <sched.h>
#include <sys/ipc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <valgrind/valgrind.h>

#define EVERY_ABILITY ((1U << ABILITY_COUNT) - 1)
#define TRUSTED (1U << ABLE_TO_COLLECT | 1U << ABLE_TO_WRITE | 1U << ABLE_TO_TRY)

/* A helper's, but for the one without which the kernel refuses the rest. */
#define REFUSED_THREAD (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_THREAD | CLONE_SYSVSEM)

/* In a trial, the arguments are as near to the real ones as they can be, and yet do nothing. */
static const struct call {
    uint8_t ability;
    uint16_t number;
    long first, second;
} calls[] = {
#define CALL(ability, name, ...)                   \
    {                                              \
        ABLE_TO_##ability, SYS_##name, __VA_ARGS__ \
    }
#define PLAIN(ability, name) CALL(ability, name, -1, 0)
    PLAIN(COLLECT, openat),
    PLAIN(COLLECT, read),
    PLAIN(COLLECT, pread64),
    PLAIN(COLLECT, close),
    PLAIN(COLLECT, fcntl),
    PLAIN(COLLECT, fstat),
    PLAIN(COLLECT, newfstatat),
    PLAIN(COLLECT, mmap),
    PLAIN(COLLECT, mprotect),
    PLAIN(COLLECT, munmap),
    PLAIN(COLLECT, madvise),
    PLAIN(COLLECT, futex),
    PLAIN(COLLECT, prlimit64),
    PLAIN(COLLECT, getpid),
    PLAIN(COLLECT, gettid),
    PLAIN(COLLECT, rt_sigprocmask),
    PLAIN(COLLECT, rt_sigreturn),
    PLAIN(WRITE, write),
    PLAIN(WRITE, rt_sigprocmask),
    PLAIN(TRY, clone),
    PLAIN(TRY, wait4),
    PLAIN(TRY, prctl),
    PLAIN(TRY, exit_group),
    CALL(STOP_THREADS, rt_sigaction, 33, 0),
    PLAIN(STOP_THREADS, rt_tgsigqueueinfo),
    PLAIN(STOP_THREADS, getdents64),
    PLAIN(STOP_THREADS, sched_yield),
    CALL(START_HELPERS, clone, REFUSED_THREAD, 0),
    PLAIN(START_HELPERS, tgkill),
    CALL(PLACE_HELPERS, sched_setaffinity, 0, 0),
    CALL(PLACE_HELPERS, getcpu, 0, 0),
    CALL(ASK_SYSTEM, sched_getaffinity, 0, 0),
    PLAIN(ASK_SYSTEM, sysinfo),
    CALL(TIME_PROCESS, clock_gettime, CLOCK_PROCESS_CPUTIME_ID, 0),
    CALL(SCAN_PAGES, ioctl, -1, PAGEMAP_SCAN_REQUEST),
    PLAIN(TRACK_PAGES, userfaultfd),
    CALL(TRACK_PAGES, ioctl, -1, (long)UFFDIO_API),
    CALL(TRACK_PAGES, ioctl, -1, (long)UFFDIO_REGISTER),
    CALL(TRACK_PAGES, ioctl, -1, (long)UFFDIO_UNREGISTER),
    CALL(TRACK_PAGES, ioctl, -1, (long)UFFDIO_WRITEPROTECT),
    PLAIN(ASK_RESIDENCE, mincore),
    PLAIN(COPY, process_vm_readv),
    PLAIN(MOVE_PAGES, mremap),
    PLAIN(PROBE_ADDRESSES, msync),
    CALL(PROVE_SOLITUDE, unshare, CLONE_THREAD, 0),
    PLAIN(WAIT_AND_DISCARD, rt_sigpending),
    PLAIN(WAIT_AND_DISCARD, rt_sigtimedwait),
    CALL(WAIT_AND_DISCARD, ppoll, -1, 1),
    CALL(GROW_DESCRIPTORS, dup3, -1, -1),
    CALL(HAVE_TWIN, clone, CLONE_FILES | CLONE_UNTRACED | CLONE_THREAD, 0),
    CALL(HAVE_TWIN, kill, INT_MAX, 0),
    CALL(HAVE_TWIN, prctl, PR_SET_NAME, 0),
    PLAIN(HAVE_TWIN, close_range),
    PLAIN(HAVE_TWIN, getppid),
    PLAIN(HAVE_TWIN, sched_yield),
    PLAIN(HAVE_TWIN, setpgid),
    PLAIN(HAVE_TWIN, uname),
    PLAIN(HAVE_TWIN, wait4),
    PLAIN(HAVE_TWIN, write),
    PLAIN(SNAPSHOT, write),
    PLAIN(SNAPSHOT, getppid),
    PLAIN(SNAPSHOT, getcwd),
    PLAIN(SNAPSHOT, readlinkat),
    PLAIN(SNAPSHOT, unlinkat),
    PLAIN(SNAPSHOT, renameat),
    PLAIN(SNAPSHOT, tgkill),
    CALL(SNAPSHOT, rt_sigaction, SIGTERM, 0),
    PLAIN(LISTEN, close_range),
    PLAIN(LISTEN, signalfd4),
    CALL(LISTEN, socket, AF_UNIX, 0),
    PLAIN(LISTEN, bind),
    PLAIN(LISTEN, listen),
    PLAIN(LISTEN, accept4),
    CALL(LISTEN, ppoll, -1, 1),
    PLAIN(LISTEN, getsockopt),
    PLAIN(LISTEN, setsockopt),
    PLAIN(LISTEN, getresuid),
    CALL(LISTEN, prctl, PR_SET_NAME, 0),
    PLAIN(LISTEN, pidfd_open),
    PLAIN(LISTEN, pidfd_send_signal),
    CALL(LISTEN, wait4, -1, 0),
    PLAIN(PROFILE, write),
    PLAIN(PROFILE, getppid),
    PLAIN(PROFILE, getcwd),
    PLAIN(PROFILE, readlinkat),
    PLAIN(PROFILE, unlinkat),
    PLAIN(PROFILE, pipe2),
    PLAIN(PROFILE, sched_yield),
    CALL(JOIN_AUDIT, shmctl, -1, IPC_STAT),
    PLAIN(JOIN_AUDIT, shmat),
    PLAIN(JOIN_AUDIT, getppid),
    PLAIN(JOIN_AUDIT, nanosleep),
    PLAIN(AUDIT_IN_DETAIL, readlinkat),
    PLAIN(AUDIT_IN_DETAIL, pipe2),
    PLAIN(AUDIT_IN_DETAIL, write),
    PLAIN(AUDIT_IN_DETAIL, mincore),
    PLAIN(AUDIT_IN_DETAIL, msync),
    PLAIN(AUDIT_IN_DETAIL, getcwd),
    PLAIN(AUDIT_IN_DETAIL, geteuid),
    PLAIN(AUDIT_IN_DETAIL, tgkill),
    CALL(AUDIT_IN_DETAIL, rt_sigaction, SIGTERM, 0),
    /* Last, because it ends the trial. */
    CALL(START_HELPERS, exit, 0, 0),
};

_Atomic unsigned sandbox_allowed = TRUSTED, sandbox_withdrawn;

static void note_mode(uint64_t mode, void *is_filtered)
{
    *(bool *)is_filtered = mode;
}

/* The abilities that no option calls for. Trying them could only fill the system's log. */
static unsigned unwanted(void)
{
    return (options.fork_marking ? 0 : 1U << ABLE_TO_HAVE_TWIN) |
           (options.idle ? 0 : 1U << ABLE_TO_TIME_PROCESS) |
           (options.snapshot[0] || options.listen ? 0 : 1U << ABLE_TO_SNAPSHOT) |
           (options.listen ? 0 : 1U << ABLE_TO_LISTEN) |
           (options.profile[0] ? 0 : 1U << ABLE_TO_PROFILE) |
           (options.audit[0] ? 0 : 1U << ABLE_TO_JOIN_AUDIT | 1U << ABLE_TO_AUDIT_IN_DETAIL);
}

/* A kernel without seccomp has no such line. Valgrind cannot run a trial. */
void sandbox_init(void)
{
    bool is_filtered = false;
    if (RUNNING_ON_VALGRIND ||
        (proc_visit_labelled("/proc/thread-self/status", "Seccomp:", note_mode, &is_filtered) &&
         !is_filtered))
        sandbox_allowed = EVERY_ABILITY;
    else if (!options.trial)
        sandbox_withdrawn |= 1U << ABLE_TO_TRY;
}

/* In the copy, which must leave no core behind. `next` is shared with the process. */
static void try_calls(volatile size_t *next, unsigned skipped)
{
    raw_syscall(SYS_prctl, PR_SET_DUMPABLE, 0);
    for (; *next < COUNT_OF(calls); ++*next)
        if (!(skipped >> calls[*next].ability & 1))
            raw_syscall(calls[*next].number, calls[*next].first, calls[*next].second);
    raw_syscall(SYS_exit_group, 0);
}

/* Returns the copy's wait status, or -1. It raises no SIGCHLD, and a plain wait does not see it. */
static int run_copy(volatile size_t *next, unsigned skipped)
{
    int status = -1;
    long copy = raw_syscall(SYS_clone, CLONE_UNTRACED);
    if (copy == 0)
        try_calls(next, skipped);
    while (copy > 0 && raw_syscall(SYS_wait4, copy, &status, __WCLONE, NULL) == -EINTR)
        continue;
    return status;
}

/* Each copy goes on from the call after the one that killed the last. Returns what failed. */
static unsigned find_fatal(volatile size_t *next, unsigned skipped)
{
    unsigned fatal = 0;
    for (int status; (status = run_copy(next, skipped | fatal)) != 0; ++*next) {
        if (status == -1 || *next >= COUNT_OF(calls))
            return EVERY_ABILITY;
        fatal |= 1U << calls[*next].ability;
    }
    return fatal;
}

static void hold_trial(void)
{
    unsigned skipped = sandbox_allowed | sandbox_withdrawn | unwanted();
    unsigned fatal = EVERY_ABILITY;
    long page = sandbox_withdrawn >> ABLE_TO_TRY & 1
                    ? -EPERM
                    : raw_syscall(SYS_mmap, NULL, PAGE_BYTES, PROT_READ | PROT_WRITE,
                                  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (page > 0) {
        fatal = find_fatal((volatile size_t *)page, skipped);
        raw_syscall(SYS_munmap, page, PAGE_BYTES);
    }
    sandbox_withdrawn |= (fatal | unwanted()) & ~sandbox_allowed;
    sandbox_allowed = EVERY_ABILITY;
}

void sandbox_try_now(void)
{
    if (LIKELY((sandbox_allowed | sandbox_withdrawn) == EVERY_ABILITY) ||
        sandbox_withdrawn >> ABLE_TO_COLLECT & 1)
        return;
    uint64_t mask = lock_take_blocking(LOCK_TRIAL, ALL_SIGNALS);
    if ((sandbox_allowed | sandbox_withdrawn) != EVERY_ABILITY)
        hold_trial();
    lock_give_unblocking(LOCK_TRIAL, mask);
}

bool sandbox_allows(enum ability ability)
{
    if (!((sandbox_allowed | sandbox_withdrawn) >> ability & 1))
        sandbox_try_now();
    return sandbox_is_known_to_allow(ability);
}

unsigned sandbox_find_threatened(bool (*threatens)(long number, void *context), void *context)
{
    unsigned threatened = 0;
    for (const struct call *call = calls; call < calls + COUNT_OF(calls); call++)
        if (threatens(call->number, context))
            threatened |= 1U << call->ability;
    return threatened & ~unwanted();
}

void sandbox_withdraw(unsigned abilities)
{
    const unsigned for_messages = 1U << ABLE_TO_WRITE | 1U << ABLE_TO_WAIT_AND_DISCARD;
    sandbox_withdrawn |=
        abilities | (abilities >> ABLE_TO_COLLECT & 1 ? EVERY_ABILITY & ~for_messages : 0);
}
