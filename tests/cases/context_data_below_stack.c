/* A task keeps its data just below its small stack, which it nearly fills before it allocates. */
#include "case.h"
#include <ucontext.h>

/* malloc needs most of this, and so would leave less than a KiB to spare. */
#ifndef __aarch64__
enum { ROOM = 1536 };
#else
enum { ROOM = 2 * 1536 }; /* frames are twice as large, and so is what recording scrubs */
#endif

static struct {
    void *slots[BLOCKS];
    _Alignas(16) char stack[ROOM];
} task;

static ucontext_t scheduler, coroutine;

static void run_task(void)
{
    make_garbage(100 * MB);
}

int main(void)
{
    /* Binding a symbol lazily takes several KiB. */
    make_garbage(MB);
    blocks_new(task.slots);
    scrub();
    CHECK(getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){ .ss_sp = task.stack, .ss_size = sizeof task.stack };
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, run_task, 0);
    CHECK(swapcontext(&scheduler, &coroutine) == 0);
    blocks_check(task.slots);
    return pass();
}
