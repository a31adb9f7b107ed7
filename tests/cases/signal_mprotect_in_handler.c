/* A timer's handler changes the protection of a block while the thread it interrupts is in malloc.
 */
#include "case.h"
#include <sys/time.h>

static char *buffer;
static volatile int ticks;

static void tick(int number)
{
    (void)number;
    mprotect(buffer, 64 * KB, ticks++ & 1 ? PROT_READ | PROT_WRITE : PROT_READ);
}

int main(void)
{
    buffer = aligned_alloc(PAGE, 64 * KB);
    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL);
    while (ticks < 2000)
        free(must_alloc(20000));
    signal(SIGALRM, SIG_IGN);
    return pass();
}
