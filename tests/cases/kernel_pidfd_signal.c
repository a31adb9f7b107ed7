/* Jobs queued as the values of signals that the process sends to itself through a pidfd. */
#include "case.h"
#include <sys/syscall.h>

NOINLINE static void queue_job(long pidfd, unsigned id)
{
    siginfo_t info = { .si_signo = SIGRTMIN, .si_code = SI_QUEUE };

    info.si_value.sival_ptr = block_new(id);
    CHECK(syscall(SYS_pidfd_send_signal, pidfd, SIGRTMIN, &info, 0) == 0);
}

int main(void)
{
    long pidfd = syscall(SYS_pidfd_open, getpid(), 0);
    sigset_t jobs;

    sigemptyset(&jobs);
    sigaddset(&jobs, SIGRTMIN);
    CHECK(pidfd >= 0 && sigprocmask(SIG_BLOCK, &jobs, NULL) == 0);
    for (unsigned i = 0; i < BLOCKS; i++)
        queue_job(pidfd, i);
    churn();
    for (unsigned i = 0; i < BLOCKS; i++) {
        siginfo_t info;

        CHECK(sigwaitinfo(&jobs, &info) == SIGRTMIN);
        block_check(info.si_value.sival_ptr, i);
    }
    return pass();
}
