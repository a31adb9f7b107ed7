/* A coroutine's stack is an array on its thread's own stack, so live frames lie below the stack
 * pointer. The main thread collects on such a stack, while another thread waits on one. */
#include "case.h"
#include <ucontext.h>

enum { STACK_SIZE = 256 * 1024 };

NOINLINE static void hold_and_switch(char *stack, void (*body)(void))
{
    void *slots[BLOCKS];
    ucontext_t home, coroutine;

    blocks_new(slots);
    scrub();
    CHECK(getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE };
    coroutine.uc_link = &home;
    makecontext(&coroutine, body, 0);
    CHECK(swapcontext(&home, &coroutine) == 0);
    blocks_check(slots);
}

static void *run_on_array(void *body)
{
    char stack[STACK_SIZE];

    hold_and_switch(stack, (void (*)(void))body);
    return NULL;
}

static void collect(void)
{
    churn_while_parked(1);
}

int main(void)
{
    pthread_t thread = spawn(run_on_array, (void *)park);

    run_on_array((void *)collect);
    join(thread);
    return pass();
}
