/* setuid is async-signal-safe, so a handler may call it at any point of malloc or of a
 * collection. */
#include "case.h"
#include <sys/time.h>

static void set_user(int signal)
{
    (void)signal;
    CHECK(setuid(getuid()) == 0);
}

int main(void)
{
    const struct timeval often = { .tv_usec = 300 };

    free(must_alloc(1));
    signal(SIGALRM, set_user);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){ often, often }, NULL) == 0);
    churn();
    return pass();
}
