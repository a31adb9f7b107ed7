#include "collect/turn.h"

#include "arch/call_on_stack.h"
#include "arch/optional_registers.h"
#include "collect/accounts.h"
#include "collect/collection.h"
#include "os/clock.h"
#include "os/helper_thread.h"
#include "os/lock.h"
#include "os/signal_mask.h"

#include <errno.h>
#include <valgrind/valgrind.h>

void (*turn_ended)(void);

struct turn {
    struct task *task;
    void (*function)(void); /* in place of a task */
    uint64_t stalled_since; /* or 0 */
    const volatile uintptr_t *handler_frame;
};

static void run_turn(void *context, uintptr_t spill)
{
    const struct turn *turn = context;
    struct task *task = turn->task;
    int saved_errno = errno;
    collection_set_caller(
        (struct caller){ task && task->spill ? task->spill : spill, spill, turn->handler_frame });
    accounts_set_aside(turn->handler_frame);
    if (task)
        task->run(task);
    else
        turn->function();
    if (turn->stalled_since)
        accounts_note_stall(turn->stalled_since);
    if (collection_hooks.stepped)
        collection_hooks.stepped();
    if (turn_ended)
        turn_ended();
    upper_vectors_clear();
    errno = saved_errno;
}

/* A small stack must suffice for malloc. */
static void run_on_private_stack(struct turn *turn)
{
    static bool stack_is_registered;
    char *top = private_stack_top(0);
    if (!top) {
        if (turn->task)
            turn->task->error = ENOMEM;
        return;
    }
    if (!stack_is_registered)
        (void)VALGRIND_STACK_REGISTER(top - PRIVATE_STACK_BYTES, top);
    stack_is_registered = true;
    VALGRIND_DISABLE_ERROR_REPORTING;
    call_on_stack(run_turn, turn, top - CACHE_LINE_BYTES);
    VALGRIND_ENABLE_ERROR_REPORTING;
}

static void wait_and_run(struct turn *turn)
{
    uint64_t mask = lock_take_blocking(LOCK_COLLECTOR, PROGRAM_SIGNALS);
    run_on_private_stack(turn);
    lock_give_unblocking(LOCK_COLLECTOR, mask);
}

void turn_take(struct task *task)
{
    wait_and_run(&(struct turn){ .task = task, .stalled_since = clock_now() });
}

void turn_take_unless_busy(struct task *task)
{
    if (lock_is_taken(LOCK_COLLECTOR))
        return;
    uint64_t mask = signal_mask_block(PROGRAM_SIGNALS);
    if (lock_take_within(LOCK_COLLECTOR, 0)) {
        run_on_private_stack(&(struct turn){ .task = task, .stalled_since = clock_now() });
        lock_give(LOCK_COLLECTOR);
    }
    signal_mask_restore(mask);
}

void turn_call(void (*function)(void))
{
    wait_and_run(&(struct turn){ .function = function });
}

void turn_run_aside(struct task *task, const volatile uintptr_t *handler_frame)
{
    ASSERT_HELD(LOCK_COLLECTOR);
    run_on_private_stack(&(struct turn){ .task = task, .handler_frame = handler_frame });
}
