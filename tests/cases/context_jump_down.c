/* Coroutines made of setjmp and a gap in the stack. One that is suspended has its frames below the
 * stack pointer of the one that runs, whose own chain of frames looks perfectly ordinary. */
#undef _FORTIFY_SOURCE /* Its longjmp check forbids jumping down. */
#include "case.h"
#include <setjmp.h>

static jmp_buf scheduler, coroutine;

NOINLINE static void run_coroutine(void)
{
    void *slots[BLOCKS];

    blocks_new(slots);
    scrub();
    if (!setjmp(coroutine))
        longjmp(scheduler, 1);
    blocks_check(slots);
    exit(pass());
}

NOINLINE static void start_below_gap(void)
{
    volatile char gap[256 * KB];

    gap[0] = 0;
    run_coroutine();
    gap[1] = gap[0];
}

int main(void)
{
    if (!setjmp(scheduler))
        start_below_gap();
    churn();
    longjmp(coroutine, 1);
}
