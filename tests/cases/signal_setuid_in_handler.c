/* A handler calls setuid, which waits for every thread, while its own is inside malloc and another
 * starts a collection. */
#include "case.h"
#include <sys/time.h>

static void tick(int number)
{
    (void)number;
    CHECK(setuid(getuid()) == 0);
}

static void *leak(void *unused)
{
    for (int i = 0; i < 20000; i++) {
        void *block = memset(must_alloc(12000), 1, 64);
        if (i % 4 == 0)
            free(block);
    }
    return unused;
}

int main(void)
{
    void *slots[BLOCKS];
    sigset_t alarm;
    blocks_new(slots);
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    pthread_t other = spawn(leak, NULL);
    CHECK(signal(SIGALRM, tick) != SIG_ERR);
    sigprocmask(SIG_UNBLOCK, &alarm, NULL);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 1000 }, { 0, 1000 } }, NULL) == 0);
    leak(NULL);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    join(other);
    churn();
    blocks_check(slots);
    return pass();
}
