/* A crash reporter or a watchdog forks in a signal handler, which may have interrupted malloc or a
 * collection. With one thread that works on glibc. */
#include "case.h"
#include <sys/time.h>

enum { FORKS = 100 };

static volatile sig_atomic_t forks;

static void fork_and_rearm(int signal)
{
    pid_t child = fork();

    (void)signal;
    if (child == 0)
        _exit(0);
    expect_exit(child, 0);
    if (++forks < FORKS)
        setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 1000 }, NULL);
}

int main(void)
{
    signal(SIGALRM, fork_and_rearm);
    raise(SIGALRM);
    while (forks < FORKS) {
        free(must_alloc(20 * KB));
        must_alloc(BLOCK_SIZE);
    }
    return pass();
}
