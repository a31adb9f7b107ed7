#include "os/lock.h"

#include "arch/processor.h"
#include "arch/syscall.h"
#include "os/clock.h"

#include <linux/futex.h>

/* Most critical sections are shorter than a trip through the scheduler. */
enum { SPINS_BEFORE_SLEEP = 200 };

void futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout)
{
    struct timespec limit = { (time_t)(timeout / SECOND), (long)(timeout % SECOND) };
    raw_syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected,
                timeout == FUTEX_FOREVER ? NULL : &limit);
}

void futex_wake(_Atomic uint32_t *word, int count)
{
    raw_syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, count);
}

void lock_wait(struct lock *lock)
{
    for (int spin = 0; spin < SPINS_BEFORE_SLEEP; spin++) {
        processor_relax();
        if (atomic_load_explicit(&lock->state, memory_order_relaxed) == LOCK_FREE && lock_try(lock))
            return;
    }
    while (atomic_exchange_explicit(&lock->state, LOCK_CONTENDED, memory_order_acquire))
        futex_wait(&lock->state, LOCK_CONTENDED, FUTEX_FOREVER);
}

bool lock_acquire_within(struct lock *lock, uint64_t timeout)
{
    uint64_t start = clock_now();
    while (atomic_exchange_explicit(&lock->state, LOCK_CONTENDED, memory_order_acquire)) {
        uint64_t waited = clock_now() - start;
        if (waited >= timeout)
            return false;
        futex_wait(&lock->state, LOCK_CONTENDED, timeout - waited);
    }
    return true;
}
