/* Threads move onto malloc'd stacks and forget them, so only the stack pointer refers to each.
 * One then waits in a call, and the other spins. */
#include "case.h"
#include <ucontext.h>

enum { STACK_SIZE = 256 * 1024 };

static __thread ucontext_t home, entry;

static void run_away(int spins)
{
    void *slots[BLOCKS];

    memset(&entry, 0, sizeof entry);
    blocks_new(slots);
    scrub();
    sem_post(&parked);
    while (spins && sem_trywait(&released) != 0)
        continue;
    if (!spins)
        await(&released);
    blocks_check(slots);
    setcontext(&home);
}

NOINLINE static void prepare(int spins)
{
    CHECK(getcontext(&entry) == 0);
    entry.uc_stack = (stack_t){ .ss_sp = must_alloc(STACK_SIZE), .ss_size = STACK_SIZE };
    makecontext(&entry, (void (*)(void))run_away, 1, spins);
}

static void *worker(void *spins)
{
    prepare(spins != NULL);
    scrub();
    CHECK(swapcontext(&home, &entry) == 0);
    return NULL;
}

int main(void)
{
    pthread_t threads[] = { spawn(worker, NULL), spawn(worker, "spins") };

    churn_while_parked(COUNT(threads));
    join(threads[0]);
    join(threads[1]);
    return pass();
}
