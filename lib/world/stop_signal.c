#include "world/stop_signal.h"

#include "arch/signal_context.h"
#include "arch/syscall.h"
#include "os/clock.h"
#include "os/lock.h"
#include "os/region.h"
#include "world/thread_state.h"

/* In si_uid, where glibc and sigqueue put the real one. An emulator drops si_errno. */
enum { REQUEST_TAG = 0x6265736d, PARKING_TAG = 0x6265736e };

/* A thread on another processor answers sooner than the collector could sleep and wake. */
#define SPIN_TIME (25 * MICROSECOND)

static signal_handler *_Atomic chained; /* whose place ours took; set before ours is installed */

/* These only pace the collector's wait: the requests say who has answered. */
static _Atomic uint32_t answers;
static _Atomic uint32_t answers_wanted;

static bool has_reached(uint32_t count, uint32_t target)
{
    return (int32_t)(count - target) >= 0;
}

/* The signal of a pause that was given up may arrive at any later time. By then the request holds
 * another pause's number and the swap fails; or it does not, and the gate has moved on. */
static void answer(uint64_t ticket, ucontext_t *context)
{
    struct stop_request *request =
        (void *)((char *)region_start(REGION_THREAD_LIST) + (uint32_t)ticket);
    uintptr_t pause = ticket >> 32;
    context_mark_restart(context);
    if (!atomic_compare_exchange_strong(&request->answer, &pause, (uintptr_t)context))
        return;
    if (has_reached(++answers, answers_wanted))
        futex_wake(&answers, 1);
    gate_wait((uint32_t)pause);
}

static void park(struct parking *parking, ucontext_t *context)
{
    context_mark_restart(context);
    parking_wait(parking);
}

/* It may run on any stack and on a thread that libc does not know: no TLS, no large frame. */
static void handle(int number, siginfo_t *info, void *context)
{
    signal_handler *other = chained;
    if (info->si_code == SI_QUEUE && info->si_uid == REQUEST_TAG)
        answer((uintptr_t)info->si_value.sival_ptr, context);
    else if (info->si_code == SI_QUEUE && info->si_uid == PARKING_TAG)
        park(info->si_value.sival_ptr, context);
    else if ((uintptr_t)other > (uintptr_t)SIG_IGN)
        other(number, info, context);
}

bool stop_signal_install(void)
{
    static const struct kernel_action ours = {
        .handler = handle,
        .flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART | KERNEL_ACTION_HAS_RESTORER,
        .restorer = sigaction_restorer,
        .mask = UINT64_MAX,
    };
    struct kernel_action present = { 0 };
    if (raw_syscall(SYS_rt_sigaction, STOP_SIGNAL, NULL, &present, sizeof present.mask) != 0)
        return false;
    if (present.handler == handle)
        return true;
    chained = present.handler;
    if (raw_syscall(SYS_rt_sigaction, STOP_SIGNAL, &ours, &present, sizeof present.mask) != 0)
        return false;
    chained = present.handler; /* glibc may have installed its own between the two calls */
    return true;
}

long stop_signal_send(struct stop_request *request, pid_t process, pid_t thread, uint32_t pause)
{
    uintptr_t offset = (uintptr_t)request - (uintptr_t)region_start(REGION_THREAD_LIST);
    siginfo_t info = { .si_signo = STOP_SIGNAL, .si_code = SI_QUEUE };
    info.si_pid = process;
    info.si_uid = REQUEST_TAG;
    info.si_value.sival_ptr = (void *)((uintptr_t)pause << 32 | offset);
    request->answer = pause;
    return raw_syscall(SYS_rt_tgsigqueueinfo, process, thread, STOP_SIGNAL, &info);
}

long stop_signal_send_parking(pid_t process, pid_t thread, struct parking *parking)
{
    siginfo_t info = { .si_signo = STOP_SIGNAL, .si_code = SI_QUEUE };
    info.si_uid = PARKING_TAG;
    info.si_pid = process;
    info.si_value.sival_ptr = parking;
    return raw_syscall(SYS_rt_tgsigqueueinfo, process, thread, STOP_SIGNAL, &info);
}

const ucontext_t *stop_request_context(const struct stop_request *request)
{
    uintptr_t value = request->answer;
    return value & 1 ? NULL : (const ucontext_t *)value;
}

uint32_t stop_signal_answers(void)
{
    return answers;
}

void stop_signal_await(uint32_t count, uint32_t more, uint64_t timeout)
{
    uint32_t target = count + more;
    answers_wanted = target;
    uint64_t spin_end = clock_now() + SPIN_TIME;
    while (!has_reached(answers, target) && clock_now() < spin_end)
        processor_relax();
    uint32_t latest = answers;
    if (!has_reached(latest, target))
        futex_wait(&answers, latest, timeout);
}
