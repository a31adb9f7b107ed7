#include "world/parking.h"

#include "arch/syscall.h"
#include "os/clock.h"
#include "os/lock.h"
#include "os/signal_mask.h"
#include "world/stop_signal.h"
#include "world/tasks.h"

#include <errno.h>
#include <limits.h>

enum { AT_LARGE, ASKED, PARKED };

#define LOOK_EVERY MILLISECOND

bool parking_begin(pid_t thread, struct parking *parking)
{
    const uint32_t all = LOCKS_FROM(LOCK_COLLECTOR, LOCK_KERNEL_HELD);
    pid_t process = (pid_t)raw_syscall(SYS_getpid);
    uint64_t mask = signal_mask_block(PROGRAM_SIGNALS);
    locks_take(all, FOREVER);
    parking->state = ASKED;
    long error =
        stop_signal_install() ? stop_signal_send_parking(process, thread, parking) : -EPERM;
    while (!error && parking->state == ASKED && task_exists(process, thread))
        futex_wait(&parking->state, ASKED, LOOK_EVERY);
    locks_give(all);
    signal_mask_restore(mask);
    return !error || error == -ESRCH;
}

void parking_end(struct parking *parking)
{
    parking->state = AT_LARGE;
    futex_wake(&parking->state, INT_MAX);
}

/* A second request may find the thread still here, and then waits inside the first. */
void parking_wait(struct parking *parking)
{
    uint32_t expected = ASKED;
    if (!atomic_compare_exchange_strong(&parking->state, &expected, PARKED))
        return;
    futex_wake(&parking->state, INT_MAX);
    signal_mask_restore(~((uint64_t)1 << (STOP_SIGNAL - 1)));
    while (parking->state == PARKED)
        futex_wait(&parking->state, PARKED, SECOND);
}
