/* A sandbox kills the process for any call but the few that it and glibc's malloc need. */
#include "case.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define ALLOW(call)                                        \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static void pass_pointer_through(const int channel[2], void *pointer)
{
    CHECK(write(channel[1], &pointer, sizeof pointer) == sizeof pointer);
    CHECK(read(channel[0], &pointer, sizeof pointer) == sizeof pointer);
}

static void run_in_strict_mode(const int channel[2], void *pointer)
{
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0 || errno == EINVAL);
    pass_pointer_through(channel, pointer);
    syscall(SYS_exit, 0);
}

int main(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        ALLOW(read),
        ALLOW(write),
        ALLOW(brk),
        ALLOW(mmap),
        ALLOW(munmap),
        ALLOW(mprotect),
        ALLOW(mremap),
        ALLOW(madvise),
        ALLOW(futex),
        ALLOW(rt_sigprocmask),
        ALLOW(exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    struct sock_fprog filter = { COUNT(code), code };
    void *pointer = must_alloc(1);
    int channel[2];

    CHECK(pipe(channel) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    pid_t child = fork();

    if (child == 0)
        run_in_strict_mode(channel, pointer);
    expect_exit(child, 0);
    make_garbage(50 * MB);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0);
    make_garbage(50 * MB);
    pass_pointer_through(channel, pointer);
    return pass();
}
