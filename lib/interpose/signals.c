/* Calls that install signal handlers, and that send signals with values. */
#include "interpose/handlers.h"

#include "arch/syscall.h"
#include "interpose/readable.h"
#include "roots/kernel_held.h"
#include "world/program_signals.h"

static long call_with_second_argument(const struct call *call, const void *value)
{
    struct word_call changed = call->real;
    changed.words[call_word_index(call, 1)] = (long)value;
    return word_call_make(&changed);
}

static long handle_sigaction(struct call *call)
{
    const struct sigaction *wanted = call_pointer(call, 1);
    struct sigaction *previous = call_pointer(call, 2);
    struct sigaction wrapped;
    if (wanted) {
        wrapped = *wanted;
        wrapped.sa_sigaction = program_signal_wrap(call_int(call, 0), wrapped.sa_sigaction);
        wanted = &wrapped;
    }
    int result = (int)call_with_second_argument(call, wanted);
    if (result == 0 && previous)
        previous->sa_sigaction = program_signal_unwrap(previous->sa_sigaction);
    return result;
}

long handle_kernel_sigaction(struct call *call)
{
    const struct kernel_action *wanted = call_pointer(call, 1);
    struct kernel_action *previous = call_pointer(call, 2);
    struct kernel_action wrapped;
    if (memory_is_readable(wanted, sizeof *wanted)) {
        wrapped = *wanted;
        wrapped.handler = program_signal_wrap(call_int(call, 0), wrapped.handler);
        wanted = &wrapped;
    }
    long result = call_with_second_argument(call, wanted);
    if (result == 0 && previous)
        previous->handler = program_signal_unwrap(previous->handler);
    return result;
}

static long handle_signal(struct call *call)
{
    signal_handler *wrapped =
        program_signal_wrap(call_int(call, 0), (signal_handler *)call->arguments[1]);
    return (long)program_signal_unwrap((signal_handler *)call_with_second_argument(call, wrapped));
}

/* The value is held until program_signal_received hears of it. */
static long queue_value(struct call *call, uintptr_t value)
{
    require_recorded(kernel_held_add(HOLDER_SIGNAL_OR_EVENT, value));
    int result = (int)call_directly(call);
    if (result != 0)
        kernel_held_remove(HOLDER_SIGNAL_OR_EVENT, value);
    return result;
}

static long queue_value_for_process(struct call *call, uintptr_t value)
{
    if (kernel_held_is_pointer(value) && call_int(call, 0) == raw_syscall(SYS_getpid))
        return queue_value(call, value);
    return call_directly(call);
}

static long handle_sigqueue(struct call *call)
{
    return queue_value_for_process(call, call_size(call, 2));
}

static long handle_pthread_sigqueue(struct call *call)
{
    return queue_value(call, call_size(call, 2));
}

static uintptr_t value_in(const siginfo_t *info)
{
    bool valid = memory_is_readable(info, sizeof *info);
    return valid ? (uintptr_t)info->si_value.sival_ptr : 0;
}

long handle_sigqueueinfo(struct call *call)
{
    return queue_value_for_process(call, value_in(call_pointer(call, 2)));
}

long handle_tgsigqueueinfo(struct call *call)
{
    return queue_value_for_process(call, value_in(call_pointer(call, 3)));
}

/* A pidfd may name this process. If it does not, the value is only held for too long. */
long handle_pidfd_send_signal(struct call *call)
{
    uintptr_t value = value_in(call_pointer(call, 2));
    return kernel_held_is_pointer(value) ? queue_value(call, value) : call_directly(call);
}

INTERPOSE(pidfd_send_signal, handle_pidfd_send_signal);
INTERPOSE(sigaction, handle_sigaction);
INTERPOSE(__sigaction, handle_sigaction);
INTERPOSE(signal, handle_signal);
INTERPOSE(bsd_signal, handle_signal);
INTERPOSE(ssignal, handle_signal);
INTERPOSE(sysv_signal, handle_signal);
INTERPOSE(__sysv_signal, handle_signal);
INTERPOSE(sigset, handle_signal);
INTERPOSE(sigqueue, handle_sigqueue);
INTERPOSE(pthread_sigqueue, handle_pthread_sigqueue);
