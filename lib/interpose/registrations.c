/* Calls that leave a pointer with the kernel, to be handed back later. */
#include "interpose/handlers.h"

#include "interpose/readable.h"
#include "os/sandbox.h"
#include "process/hooks.h"
#include "roots/kernel_held.h"
#include "roots/kernel_held_epoll.h"
#include "world/thread_state.h"

#include <signal.h>
#include <sys/epoll.h>
#include <time.h>

/* Thread-local variables are roots, and end with their thread, as a signal stack does. */
static THREAD_LOCAL void *volatile signal_stack;

void require_recorded(bool recorded)
{
    if (!recorded)
        process_forbid_collection("there was no memory to record a pointer that the kernel holds");
}

long handle_epoll_ctl(struct call *call)
{
    int operation = call_int(call, 1);
    const struct epoll_event *event = call_pointer(call, 3);
    if (!sandbox_is_open() ||
        (operation != EPOLL_CTL_DEL && !memory_is_readable(event, sizeof *event)))
        return call_directly(call);
    struct epoll_change change = {
        .instance = call_int(call, 0),
        .target = call_int(call, 2),
        .adds = operation == EPOLL_CTL_ADD,
        .value = operation == EPOLL_CTL_DEL ? 0 : event->data.u64,
    };
    require_recorded(kernel_held_epoll_begin(&change));
    int result = (int)call_directly(call);
    if (result != 0)
        require_recorded(kernel_held_epoll_undo(&change));
    return result;
}

long handle_sigaltstack(struct call *call)
{
    const stack_t *stack = call_pointer(call, 0);
    if (!memory_is_readable(stack, sizeof *stack))
        return call_directly(call);
    void *start = stack->ss_flags & SS_DISABLE ? NULL : stack->ss_sp;
    int result = (int)call_directly(call);
    if (result == 0 && !thread_state_is_borrowed())
        signal_stack = start;
    return result;
}

static const struct sigevent *event_argument(const struct call *call)
{
    const struct sigevent *event = call_pointer(call, 1);
    return memory_is_readable(event, sizeof *event) ? event : NULL;
}

static uintptr_t event_value(const struct sigevent *event)
{
    return event ? (uintptr_t)event->sigev_value.sival_ptr : 0;
}

static void hold_for_timer(uint64_t timer, uintptr_t value)
{
    require_recorded(kernel_held_exchange(HOLDER_TIMER, timer, &value));
}

/* glibc's timer_t is the kernel's id, or for SIGEV_THREAD a negative number; so ids name both. */
static long handle_timer_create(struct call *call)
{
    uintptr_t value = event_value(event_argument(call));
    int result = (int)call_directly(call);
    if (result == 0)
        hold_for_timer((uintptr_t) * (timer_t *)call_pointer(call, 2), value);
    return result;
}

long handle_kernel_timer_create(struct call *call)
{
    uintptr_t value = event_value(event_argument(call));
    long result = call_directly(call);
    if (result == 0)
        hold_for_timer(*(unsigned *)call_pointer(call, 2), value);
    return result;
}

static bool any_signal_is_pending(void)
{
    uint64_t pending = 0;
    return syscall_if(ABLE_TO_WAIT_AND_DISCARD, SYS_rt_sigpending, &pending, sizeof pending) != 0 ||
           pending;
}

/* The record goes first, because another thread may be given the id as soon as it is free.
 * Older kernels still deliver the pending signal of a deleted timer. */
long handle_timer_delete(struct call *call)
{
    uintptr_t value = 0;
    kernel_held_exchange(HOLDER_TIMER, call_size(call, 0), &value);
    int result = (int)call_directly(call);
    if (value && (result != 0 || any_signal_is_pending()))
        require_recorded(kernel_held_add(HOLDER_UNKNOWN, value));
    return result;
}

/* Nothing shows when a notification has been delivered, so its value is held for good. */
long handle_kernel_mq_notify(struct call *call)
{
    require_recorded(kernel_held_add(HOLDER_UNKNOWN, event_value(event_argument(call))));
    return call_directly(call);
}

static long handle_mq_notify(struct call *call)
{
    const struct sigevent *event = event_argument(call);
    if (event && event->sigev_notify == SIGEV_THREAD && event->sigev_notify_attributes)
        process_forbid_collection("mq_notify with thread attributes hides a block in the kernel");
    return handle_kernel_mq_notify(call);
}

INTERPOSE(epoll_ctl, handle_epoll_ctl);
INTERPOSE(sigaltstack, handle_sigaltstack);
INTERPOSE(timer_create, handle_timer_create);
INTERPOSE(timer_delete, handle_timer_delete);
INTERPOSE(mq_notify, handle_mq_notify);
