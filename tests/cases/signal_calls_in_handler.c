/* A timer's handler makes every kind of call that concerns the collector, while the thread that it
 * interrupts is in malloc and another thread collects. */
#include "case.h"
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>

static char *buffer;
static volatile unsigned ticks;

static void tick(int number)
{
    int saved_errno = errno;

    switch (ticks++ % 6) {
    case 0:
        CHECK(mprotect(buffer, PAGE, PROT_READ | PROT_WRITE) == 0);
        break;
    case 1:
        CHECK(mmap(buffer, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                   -1, 0) == buffer);
        break;
    case 2:
        CHECK(syscall(SYS_setuid, getuid()) == 0);
        break;
    case 3:
        CHECK(prctl(PR_SET_DUMPABLE, 1) == 0);
        break;
    case 4:
        CHECK(madvise(buffer, PAGE, MADV_DONTFORK) == 0);
        break;
    default:
        if (ticks > 600)
            CHECK(setrlimit(RLIMIT_DATA, &(struct rlimit){ 64000 * MB, RLIM_INFINITY }) == 0);
    }
    errno = saved_errno;
}

int main(void)
{
    sigset_t alarm;

    buffer = aligned_alloc(PAGE, 64 * KB);
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    pthread_t thread = start_churner();
    sigprocmask(SIG_UNBLOCK, &alarm, NULL);
    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL);
    while (ticks < 900)
        free(must_alloc(20000));
    signal(SIGALRM, SIG_IGN);
    join(thread);
    return pass();
}
