/* Programs save, compare and restore their handlers, by every interface there is. */
#include "case.h"
#include <sys/syscall.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static volatile sig_atomic_t last;

static void first(int signal)
{
    last = signal;
}

static void second(int signal)
{
    last = -signal;
}

static void with_info(int signal, siginfo_t *info, void *context)
{
    last = context && info->si_signo == signal ? info->si_value.sival_int : 0;
}

static void check_simple_interfaces(void)
{
    CHECK(signal(SIGUSR1, first) == SIG_DFL);
    CHECK(sysv_signal(SIGUSR1, second) == first);
    CHECK(raise(SIGUSR1) == 0 && last == -SIGUSR1);
    CHECK(sigset(SIGUSR1, first) == SIG_DFL);
    CHECK(sigset(SIGUSR1, SIG_HOLD) == first);
    CHECK(sigset(SIGUSR1, second) == SIG_HOLD);
    CHECK(signal(SIGUSR1, SIG_IGN) == second);
    CHECK(signal(SIGKILL, first) == SIG_ERR && errno == EINVAL);
}

static void check_sigaction(void)
{
    enum { FLAGS = SA_SIGINFO | SA_NODEFER, OTHER_FLAGS = SA_RESTART | SA_ONSTACK };
    struct sigaction action = { .sa_sigaction = with_info, .sa_flags = FLAGS };
    uintptr_t kernel_action[4];

    sigaddset(&action.sa_mask, SIGHUP);
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && action.sa_sigaction == with_info);
    CHECK(sigqueue(getpid(), SIGUSR1, (union sigval){ .sival_int = 77 }) == 0 && last == 77);
    memset(&action, 0, sizeof action);
    CHECK(sigaction(SIGUSR1, NULL, &action) == 0 && action.sa_sigaction == with_info);
    CHECK((action.sa_flags & (FLAGS | OTHER_FLAGS)) == FLAGS);
    CHECK(sigismember(&action.sa_mask, SIGHUP));
    CHECK(syscall(SYS_rt_sigaction, SIGUSR1, NULL, kernel_action, 8) == 0);
    CHECK(kernel_action[0] == (uintptr_t)with_info);
}

/* system saves and restores this action inside libc, and a vfork child changes only its own. */
static void check_children_leave_it_alone(void)
{
    CHECK(signal(SIGINT, first) != SIG_ERR);
    CHECK(system("exit 0") == 0);
    pid_t child = vfork();
    if (child == 0)
        _exit(signal(SIGINT, second) != first);
    expect_exit(child, 0);
    CHECK(raise(SIGINT) == 0 && last == SIGINT);
    CHECK(signal(SIGINT, SIG_DFL) == first);
}

int main(void)
{
    check_simple_interfaces();
    check_sigaction();
    check_children_leave_it_alone();
    return pass();
}
