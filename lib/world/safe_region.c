/* A thread stores its activity and then reads the gate; the collector closes the gate and then
 * reads activities. All four are sequentially consistent, so at least one side sees the other:
 *
 * - Entering. If the collector read "running", it will signal, and the thread finds the gate
 *   closed. It waits, so the signal lands before the blocking call starts.
 * - Leaving. If the collector read "in a region", the thread finds the gate closed, and waits.
 *
 * Release and acquire order alone would not do. The store also publishes the spilled registers and
 * the thread's earlier stores, and the load of an open gate shows it what the pause has changed. */
#include "world/safe_region.h"

#include "arch/spill.h"
#include "world/thread_state.h"

/* Waiting is a region of its own, so that the thread needs no signal. A handler that interrupts it
 * may fork, or move this stack to another thread, so the state is looked up each time. */
static long wait_out_pause(const void *unused, uintptr_t frame)
{
    (void)unused;
    struct thread_state *state;
    while (gate_is_closed() && (state = thread_state_own_if_claimed())) {
        state->activity = frame;
        gate_wait(0);
        if ((state = thread_state_own_if_claimed()))
            state->activity = ACTIVITY_RUNNING;
    }
    return 0;
}

/* It checks the gate even if the thread seems to be running: a signal may have arrived just after
 * an outer call of this function stored "running", with the collector relying on the value
 * before. */
NOINLINE uintptr_t safe_region_suspend(void)
{
    struct thread_state *state = thread_state_own_if_claimed();
    if (!state)
        return ACTIVITY_RUNNING;
    uintptr_t activity = atomic_exchange(&state->activity, ACTIVITY_RUNNING);
    if (UNLIKELY(gate_is_closed()))
        spill_and_call(NULL, wait_out_pause);
    return activity;
}

NOINLINE void safe_region_resume(uintptr_t activity)
{
    for (struct thread_state *state; (state = thread_state_own());) {
        state->activity = activity;
        if (LIKELY(!gate_is_closed()))
            return;
        safe_region_suspend();
    }
}

static long call_with_activity(const void *call, uintptr_t activity)
{
    safe_region_resume(activity);
    long result = word_call_make(call);
    safe_region_suspend();
    return result;
}

long safe_region_call(const struct word_call *call)
{
    return spill_and_call(call, call_with_activity);
}

long safe_region_exec(const struct word_call *call)
{
    return call_with_activity(call, ACTIVITY_REPLACING_IMAGE);
}

/* Cancellation is about to reach the program's frames and run their clean-up code. */
_Unwind_Reason_Code spill_frame_unwound(void)
{
    safe_region_suspend();
    return _URC_CONTINUE_UNWIND;
}
