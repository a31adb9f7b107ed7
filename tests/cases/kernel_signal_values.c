/* Objects that are known only as the values of queued signals and of timers. */
#include "case.h"

static timer_t timers[BLOCKS];

NOINLINE static void hand_over(unsigned id)
{
    struct sigevent event = { .sigev_notify = SIGEV_SIGNAL,
                              .sigev_signo = SIGRTMIN,
                              .sigev_value.sival_ptr = block_new(id) };
    union sigval for_process = { .sival_ptr = block_new(id) };
    union sigval for_thread = { .sival_ptr = block_new(id) };

    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timers[id]) == 0);
    CHECK(sigqueue(getpid(), SIGRTMIN + 1, for_process) == 0);
    CHECK(pthread_sigqueue(pthread_self(), SIGRTMIN + 2, for_thread) == 0);
}

NOINLINE static void check_signal(int signal, unsigned id)
{
    sigset_t wanted;
    siginfo_t info;

    sigemptyset(&wanted);
    sigaddset(&wanted, signal);
    CHECK(sigwaitinfo(&wanted, &info) == signal);
    block_check(info.si_value.sival_ptr, id);
}

static void check_timers(void)
{
    for (unsigned id = 0; id < BLOCKS; id++) {
        CHECK(timer_settime(timers[id], 0, &(struct itimerspec){ .it_value.tv_nsec = 1 }, 0) == 0);
        check_signal(SIGRTMIN, id);
    }
}

int main(void)
{
    sigset_t all;

    sigfillset(&all);
    CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    for (unsigned id = 0; id < BLOCKS; id++)
        hand_over(id);
    check_timers();
    churn();
    check_timers();
    for (unsigned id = 0; id < BLOCKS; id++) {
        check_signal(SIGRTMIN + 1, id);
        check_signal(SIGRTMIN + 2, id);
    }
    return pass();
}
