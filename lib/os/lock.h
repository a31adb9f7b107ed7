/* Futexes, and a mutex built on them that works on threads which libc does not know. */
#ifndef BESOM_OS_LOCK_H
#define BESOM_OS_LOCK_H

#include "base/compiler.h"

#define FUTEX_FOREVER UINT64_MAX

/* Sleeps while the word holds `expected`, for at most `timeout` nanoseconds. May return early. */
void futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout);
void futex_wake(_Atomic uint32_t *word, int count);

enum { LOCK_FREE, LOCK_HELD, LOCK_CONTENDED };

/* Zeroed memory is a free lock. It is not recursive. */
struct lock {
    _Atomic uint32_t state;
};

void lock_wait(struct lock *lock);

/* For a lock that the caller itself may hold. False if it stays held for that many nanoseconds. */
bool lock_acquire_within(struct lock *lock, uint64_t timeout);

static inline bool lock_try(struct lock *lock)
{
    uint32_t expected = LOCK_FREE;
    return atomic_compare_exchange_strong_explicit(&lock->state, &expected, LOCK_HELD,
                                                   memory_order_acquire, memory_order_relaxed);
}

static inline void lock_acquire(struct lock *lock)
{
    if (UNLIKELY(!lock_try(lock)))
        lock_wait(lock);
}

static inline void lock_release(struct lock *lock)
{
    if (atomic_exchange_explicit(&lock->state, LOCK_FREE, memory_order_release) == LOCK_CONTENDED)
        futex_wake(&lock->state, 1);
}

/* True proves that the calling thread does not hold it. */
static inline bool lock_comes_free(struct lock *lock, uint64_t timeout)
{
    bool was_taken = lock_try(lock) || lock_acquire_within(lock, timeout);
    if (was_taken)
        lock_release(lock);
    return was_taken;
}

#endif
