#include "world/program_signals.h"

#include "arch/signal_stubs.h"
#include "arch/syscall.h"
#include "os/lock.h"
#include "os/region.h"
#include "os/signal_mask.h"
#include "roots/kernel_held.h"
#include "world/safe_region.h"

#include <sys/stat.h>

static signal_handler *_Atomic handlers[SIGNAL_STUB_COUNT]; /* by stub; each is set once */
static atomic_bool bypassed;                                /* only ever set */

static signal_handler *_Atomic fatal_handler; /* set once */
static _Atomic uint64_t fatal_signals; /* those that it stands in for; set and cleared once */

static THREAD_LOCAL volatile unsigned interruptions;

static THREAD_LOCAL volatile uintptr_t handler_frame;

/* 0, or DEFERRING and the signals that are blocked until it ends. Shared with handlers only. */
static THREAD_LOCAL _Atomic uint64_t deferral;
#define DEFERRING signal_bit(SIGKILL)

static bool is_function(signal_handler *handler)
{
    return (uintptr_t)handler > (uintptr_t)SIG_HOLD && (uintptr_t)handler != (uintptr_t)SIG_ERR;
}

static bool is_stub(signal_handler *handler)
{
    return (uintptr_t)handler - (uintptr_t)signal_stubs < sizeof signal_stubs;
}

static bool is_caught_when_fatal(int number)
{
    return fatal_handler && number > 0 && number < NSIG && fatal_signals & signal_bit(number);
}

static bool is_default(signal_handler *handler)
{
    return (uintptr_t)handler == (uintptr_t)SIG_DFL;
}

signal_handler *program_signal_wrap(int number, signal_handler *handler)
{
    if (is_default(handler) && is_caught_when_fatal(number))
        handler = fatal_handler;
    if (!is_function(handler) || is_stub(handler))
        return handler;
    for (size_t index = 0; index < SIGNAL_STUB_COUNT; index++) {
        signal_handler *present = NULL;
        if (atomic_compare_exchange_strong(&handlers[index], &present, handler) ||
            present == handler)
            return (signal_handler *)((uintptr_t)signal_stubs + index * SIGNAL_STUB_BYTES);
    }
    bypassed = true;
    return handler;
}

signal_handler *program_signal_unwrap(signal_handler *installed)
{
    if (!is_stub(installed))
        return installed;
    signal_handler *handler =
        handlers[((uintptr_t)installed - (uintptr_t)signal_stubs) / SIGNAL_STUB_BYTES];
    return handler == fatal_handler ? (signal_handler *)(uintptr_t)SIG_DFL : handler;
}

static struct kernel_action action_of(int number)
{
    struct kernel_action action = { 0 };
    raw_syscall(SYS_rt_sigaction, number, NULL, &action, sizeof action.mask);
    return action;
}

static void catch_if_default(int number)
{
    struct kernel_action action = action_of(number);
    if (!is_default(action.handler))
        return;
    action.handler = program_signal_wrap(number, action.handler);
    action.flags = (action.flags & ~(unsigned long)SA_RESETHAND) | KERNEL_ACTION_HAS_RESTORER;
    action.restorer = sigaction_restorer;
    raw_syscall(SYS_rt_sigaction, number, &action, NULL, sizeof action.mask);
}

void program_signals_catch_fatal(signal_handler *handler, uint64_t signals)
{
    fatal_signals = signals;
    fatal_handler = handler;
    for (int number = 1; number < NSIG; number++)
        if (is_caught_when_fatal(number))
            catch_if_default(number);
}

void program_signals_release_fatal(void)
{
    uint64_t signals = atomic_exchange(&fatal_signals, 0);
    for (int number = 1; number < NSIG; number++) {
        if (!(signals & signal_bit(number)))
            continue;
        struct kernel_action action = action_of(number);
        action.handler = program_signal_unwrap(action.handler);
        if (is_default(action.handler))
            raw_syscall(SYS_rt_sigaction, number, &action, NULL, sizeof action.mask);
    }
}

void program_signal_die_of(int number)
{
    const struct kernel_action by_default = { 0 };
    raw_syscall(SYS_rt_sigaction, number, &by_default, NULL, sizeof by_default.mask);
    raw_syscall(SYS_tgkill, raw_syscall(SYS_getpid), raw_syscall(SYS_gettid), number);
    signal_mask_restore(~signal_bit(number));
}

bool program_signals_bypass_stubs(void)
{
    for (int number = 1; number < NSIG && !bypassed; number++) {
        if (number == CANCEL_SIGNAL || number == STOP_SIGNAL)
            continue;
        signal_handler *handler = action_of(number).handler;
        if (is_function(handler) && !is_stub(handler))
            bypassed = true;
    }
    return bypassed;
}

unsigned program_signal_interruptions(void)
{
    return interruptions;
}

void program_signal_received(const siginfo_t *info)
{
    if (info->si_code == SI_QUEUE)
        kernel_held_remove(HOLDER_SIGNAL_OR_EVENT, (uintptr_t)info->si_value.sival_ptr);
}

static bool is_slow_device(long descriptor)
{
    struct stat status = { 0 };
    return raw_syscall(SYS_fstat, descriptor, &status) == 0 && !S_ISREG(status.st_mode) &&
           !S_ISBLK(status.st_mode);
}

/* The mark could also be on a call that had not begun, and some calls restart whatever the handler
 * asks. So only those are listed whose callers must expect EINTR. */
static bool is_interruptible(const ucontext_t *context)
{
    switch (context_call_number(context)) {
    case SYS_read:
    case SYS_readv:
    case SYS_write:
    case SYS_writev:
    case SYS_ioctl:
        return is_slow_device(context_call_first_argument(context));
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_flock:
    case SYS_fcntl:
    case SYS_openat:
        return true;
    default:
        return false;
    }
}

/* A thread waits in stdio's read. The stop signal sets the call up to restart. The program's signal
 * arrives during the pause, and is delivered before the restart, when the kernel sees no call to
 * interrupt. Without this, the read would go back to sleep. */
static void restore_interruption(int number, ucontext_t *context)
{
    if (context_has_restart_mark(context) && !(action_of(number).flags & SA_RESTART) &&
        is_interruptible(context))
        context_interrupt_call(context);
}

static void note_delivery(int number, const siginfo_t *info, ucontext_t *context)
{
    restore_interruption(number, context);
    /* The kernel has put the default back if the handler was for one time only. */
    if (is_caught_when_fatal(number))
        catch_if_default(number);
    if (kernel_held_any(HOLDER_SIGNAL_OR_EVENT) && action_of(number).flags & SA_SIGINFO)
        program_signal_received(info);
}

/* A handler that edits the context may send the thread anywhere, so then it stays out. */
NOINLINE static void run_and_resume_region(signal_handler *handler, int number, siginfo_t *info,
                                           ucontext_t *context, uintptr_t activity)
{
    uintptr_t instruction = context_instruction(context);
    uintptr_t stack_pointer = context_stack_pointer(context);
    handler(number, info, context);
    if (context_instruction(context) == instruction &&
        context_stack_pointer(context) == stack_pointer)
        safe_region_resume(activity);
}

static ALWAYS_INLINE void run_handler(int number, siginfo_t *info, void *context, unsigned index,
                                      const void *kernel_context)
{
    signal_handler *handler = handlers[index];
    uintptr_t outer_frame = handler_frame;
    handler_frame = (uintptr_t)__builtin_frame_address(0);
    uintptr_t activity = safe_region_suspend();
    if (activity)
        interruptions++;
    if (context == kernel_context)
        note_delivery(number, info, context);
    if (context == kernel_context && activity)
        run_and_resume_region(handler, number, info, context, activity);
    else
        handler(number, info, context);
    handler_frame = outer_frame;
}

const volatile uintptr_t *program_signal_handler_frame(void)
{
    return &handler_frame;
}

bool program_signals_defer(void)
{
    if (deferral)
        return false;
    atomic_store_explicit(&deferral, DEFERRING, memory_order_relaxed);
    compiler_fence();
    return true;
}

void program_signals_deliver(void)
{
    uint64_t waiting = atomic_exchange(&deferral, 0) & ~DEFERRING;
    if (UNLIKELY(waiting))
        raw_syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &waiting, NULL, sizeof waiting);
}

static bool usually_ends_program(int number)
{
    return number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT ||
           number == SIGALRM || number == SIGUSR1 || number == SIGUSR2;
}

/* Sends the signal again, blocked. A handler that was for one time only would not get it. */
static bool put_off(int number, const siginfo_t *info, ucontext_t *context)
{
    struct kernel_action action = action_of(number);
    if (!usually_ends_program(number) || action.flags & SA_RESETHAND)
        return false;
    /* Without that flag the kernel has not filled it in. */
    const siginfo_t *sent = action.flags & SA_SIGINFO ? info : &(siginfo_t){ .si_signo = number };
    signal_mask_block(signal_bit(number));
    if (raw_syscall(SYS_rt_tgsigqueueinfo, raw_syscall(SYS_getpid), raw_syscall(SYS_gettid), number,
                    sent) != 0)
        return false;
    sigaddset(&context->uc_sigmask, number);
    deferral |= signal_bit(number);
    return true;
}

/* A handler that runs now may never return. */
NOINLINE static void run_or_put_off(int number, siginfo_t *info, void *context, unsigned index,
                                    const void *kernel_context)
{
    if (context == kernel_context && put_off(number, info, context))
        return;
    uint64_t interrupted = atomic_exchange(&deferral, 0);
    run_handler(number, info, context, index, kernel_context);
    deferral = interrupted;
}

NOINLINE static void run_holding_nothing(int number, siginfo_t *info, void *context, unsigned index,
                                         const void *kernel_context)
{
    uint32_t held = locks_exchange_record(0);
    if (deferral)
        run_or_put_off(number, info, context, index, kernel_context);
    else
        run_handler(number, info, context, index, kernel_context);
    locks_exchange_record(held);
}

/* The collector blocks all signals, but abort lets this one through. A handler would wait for ever
 * on the pause, or on the locks that this thread holds. */
static bool is_abort_of_collector(int number, const void *context, const void *kernel_context)
{
    return number == SIGABRT && context == kernel_context &&
           range_contains(region_committed(REGION_STACKS), context_stack_pointer(context));
}

void signal_stub_entered(int number, siginfo_t *info, void *context, unsigned index,
                         const void *kernel_context)
{
    if (UNLIKELY(is_abort_of_collector(number, context, kernel_context)))
        program_signal_die_of(number);
    else if (UNLIKELY(locks.are_checked))
        run_holding_nothing(number, info, context, index, kernel_context);
    else if (UNLIKELY(deferral))
        run_or_put_off(number, info, context, index, kernel_context);
    else
        run_handler(number, info, context, index, kernel_context);
}
