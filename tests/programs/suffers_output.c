/* Has Besom write, or start its threads, where that could hurt the program. */
#include "harness.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define ALLOW(call)                                        \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static void *live[8192];

static void set_up_ring(void)
{
    if (syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){ 0 }) < 0)
        unavailable("io_uring");
}

static void two_rings(void)
{
    set_up_ring();
    set_up_ring();
}

static void check_signals_untouched(void)
{
    sigset_t blocked, pending;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &blocked) == 0 && sigisemptyset(&blocked));
    CHECK(sigpending(&pending) == 0 && sigisemptyset(&pending));
}

static void warn(void)
{
    set_up_ring();
    check_signals_untouched();
}

static void collect_often(void)
{
    for (int i = 0; i < 400; i++)
        besom_collect();
    check_signals_untouched();
}

static void warn_into_own_file(void)
{
    struct stat status;
    close(STDERR_FILENO);
    CHECK(open(P_tmpdir, O_TMPFILE | O_RDWR, 0600) == STDERR_FILENO);
    warn();
    CHECK(fstat(STDERR_FILENO, &status) == 0 && status.st_size == 0);
}

/* As sshd's does. */
static void leak_in_sandbox(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        ALLOW(write),
        ALLOW(mmap),
        ALLOW(mprotect),
        ALLOW(madvise),
        ALLOW(futex),
        ALLOW(rt_sigprocmask),
        ALLOW(exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0, 0 }) == 0);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ COUNT(code), code }) ==
          0);
    make_garbage(40 * MB);
}

static void *do_nothing(void *unused)
{
    return unused;
}

/* The user, whom nothing else runs as, may have this thread and one more. */
static void start_threads_at_the_limit(void)
{
    if (setuid(40000 + (uid_t)getpid() % 20000) != 0)
        unavailable("setuid");
    CHECK(setrlimit(RLIMIT_NPROC, &(struct rlimit){ 2, 2 }) == 0);
    for (size_t i = 0; i < COUNT(live); i++)
        live[i] = memset(must_alloc(4000), 0x5d, 4000);
    for (int round = 0; round < 400; round++) {
        make_garbage(512 * KB);
        CHECK(process_status("Threads") == 1);
        join(spawn(do_nothing, NULL));
        while (process_status("Threads") > 1)
            sched_yield();
    }
    CHECK(statistics().collections_full > 2);
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {
        SCENARIO(two_rings),       SCENARIO(warn),
        SCENARIO(collect_often),   SCENARIO(warn_into_own_file),
        SCENARIO(leak_in_sandbox), SCENARIO(start_threads_at_the_limit),
    };
    return run_scenario(argv[1], scenarios, COUNT(scenarios));
}
