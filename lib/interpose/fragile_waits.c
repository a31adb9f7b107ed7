/* Waits that the kernel ends with EINTR whenever a signal wakes them, even if no handler runs.
 *
 * A stopped or collecting thread blocks all signals. One that the kernel would have dropped on the
 * spot, such as an unhandled SIGCHLD, is then passed to another thread, and wakes it for nothing.
 * So these waits go on, for the time that is left, unless a handler did run. */
#include "interpose/handlers.h"

#include "os/clock.h"
#include "roots/kernel_held.h"
#include "world/program_signals.h"
#include "world/thread_state.h"

#include <errno.h>

enum timeout_form { NO_TIMEOUT, MILLISECONDS, TIMESPEC };

/* Longer than any wait will last, and short enough to count in nanoseconds. */
#define LONGEST_SECONDS ((uint64_t)1 << 32)

static bool woke_for_nothing(const struct call *call, int result, unsigned handlers_before)
{
    return result == -1 && errno == EINTR && call->reaches_libc &&
           sandbox_is_known_to_allow(ABLE_TO_STOP_THREADS) && thread_state_own_if_claimed() &&
           program_signal_interruptions() == handlers_before && !program_signals_bypass_stubs();
}

static bool has_deadline(enum timeout_form form, long timeout)
{
    return form == MILLISECONDS ? (int)timeout > 0 : form == TIMESPEC && timeout;
}

/* The argument for what is left of a timeout. The kernel has already read the original. */
static long shorten(enum timeout_form form, long timeout, uint64_t elapsed, struct timespec *room)
{
    if (form == MILLISECONDS)
        return (long)size_excess((uint32_t)timeout, elapsed / MILLISECOND);
    const struct timespec *whole = (const struct timespec *)timeout;
    uint64_t seconds = size_min((uint64_t)whole->tv_sec, LONGEST_SECONDS);
    uint64_t left = size_excess(seconds * SECOND + (uint64_t)whole->tv_nsec, elapsed);
    *room = (struct timespec){ (time_t)(left / SECOND), (long)(left % SECOND) };
    return (long)room;
}

static long wait_to_the_end(struct call *call, enum timeout_form form, int index)
{
    long timeout = call->arguments[index];
    uint64_t start = has_deadline(form, timeout) ? clock_now() : 0;
    unsigned handlers_before = program_signal_interruptions();
    int errno_before = errno;
    int result = (int)call_blocking(call);
    while (UNLIKELY(woke_for_nothing(call, result, handlers_before))) {
        struct timespec room;
        struct word_call again = call->real;
        if (has_deadline(form, timeout))
            again.words[call_word_index(call, index)] =
                shorten(form, timeout, clock_now() - start, &room);
        errno = errno_before;
        result = (int)safe_region_call(&again);
    }
    process_after_wait();
    return result;
}

long handle_epoll_wait(struct call *call)
{
    return wait_to_the_end(call, MILLISECONDS, 3);
}

/* For epoll_pwait2 and semtimedop. */
long handle_wait_timed_by_fourth(struct call *call)
{
    return wait_to_the_end(call, TIMESPEC, 3);
}

long handle_semop(struct call *call)
{
    return wait_to_the_end(call, NO_TIMEOUT, 0);
}

static long wait_for_signal(struct call *call, enum timeout_form form)
{
    const siginfo_t *info = call_pointer(call, 1);
    long result = wait_to_the_end(call, form, 2);
    if (result > 0 && info)
        program_signal_received(info);
    return result;
}

long handle_sigtimedwait(struct call *call)
{
    return wait_for_signal(call, TIMESPEC);
}

static long handle_sigwaitinfo(struct call *call)
{
    return wait_for_signal(call, NO_TIMEOUT);
}

INTERPOSE(epoll_wait, handle_epoll_wait);
INTERPOSE(epoll_pwait, handle_epoll_wait);
INTERPOSE(epoll_pwait2, handle_wait_timed_by_fourth);
INTERPOSE(semtimedop, handle_wait_timed_by_fourth);
INTERPOSE(semop, handle_semop);
INTERPOSE(sigtimedwait, handle_sigtimedwait);
INTERPOSE(sigwaitinfo, handle_sigwaitinfo);
