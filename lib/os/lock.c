#include "os/lock.h"

#include "arch/syscall.h"
#include "os/clock.h"
#include "os/helper_thread.h"
#include "os/signal_mask.h"

#include <linux/futex.h>
#include <sys/mman.h>

/* Most critical sections are shorter than a trip through the scheduler. */
enum { SPINS_BEFORE_SLEEP = 200 };

struct locks locks;
_Static_assert(offsetof(struct locks, named[LOCK_KERNEL_HELD]) == PAGE_BYTES_MOST,
               "a page of their own");

static struct {
    char *first;
    size_t stride, count;
} classes; /* set once, at start-up */

static THREAD_LOCAL uint32_t held_by_thread;

void futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout)
{
    struct timespec limit = { (time_t)(timeout / SECOND), (long)(timeout % SECOND) };
    raw_syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, timeout == FOREVER ? NULL : &limit);
}

void futex_wake(_Atomic uint32_t *word, int count)
{
    raw_syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, count);
}

bool lock_wait(struct lock *lock, uint64_t timeout)
{
    for (int spin = 0; spin < SPINS_BEFORE_SLEEP; spin++) {
        uint32_t expected = LOCK_FREE;
        processor_relax();
        if (atomic_load_explicit(&lock->state, memory_order_relaxed) == LOCK_FREE &&
            atomic_compare_exchange_strong(&lock->state, &expected, LOCK_HELD))
            return true;
    }
    uint64_t start = timeout == FOREVER ? 0 : clock_now();
    while (atomic_exchange_explicit(&lock->state, LOCK_CONTENDED, memory_order_acquire)) {
        uint64_t waited = timeout == FOREVER ? 0 : clock_now() - start;
        if (waited >= timeout)
            return false;
        futex_wait(&lock->state, LOCK_CONTENDED, timeout - waited);
    }
    return true;
}

void locks_init(void)
{
    raw_syscall(SYS_madvise, &locks.named[LOCK_KERNEL_HELD], PAGE_BYTES, MADV_WIPEONFORK);
}

void locks_free_after_fork(void)
{
    for (int name = LOCK_KERNEL_HELD; name < LOCK_COUNT; name++)
        if (lock_is_taken((enum lock_name)name))
            locks.named[name].lock.state = LOCK_FREE;
}

void locks_enrol_classes(struct lock *first, size_t stride, size_t count)
{
    classes = (typeof(classes)){ (char *)first, stride, count };
}

static uint32_t *held(void)
{
    uint32_t *of_helper = helper_thread_word();
    return of_helper ? of_helper : &held_by_thread;
}

void lock_note_taking(enum lock_name name, bool may_wait)
{
    if (may_wait && *held() >> name)
        message_abort("internal error: lock %d is wanted while the set %#x is held", name, *held());
    *held() |= LOCK_BIT(name);
}

void lock_note_giving(enum lock_name name)
{
    *held() &= ~LOCK_BIT(name);
}

uint32_t locks_exchange_record(uint32_t now_held)
{
    uint32_t before = held_by_thread;
    held_by_thread = now_held;
    return before;
}

uint64_t lock_take_blocking(enum lock_name name, uint64_t signals)
{
    uint64_t mask = signal_mask_block(signals);
    lock_take(name);
    return mask;
}

void lock_give_unblocking(enum lock_name name, uint64_t mask)
{
    lock_give(name);
    signal_mask_restore(mask);
}

static struct lock *class_lock(size_t index)
{
    return (struct lock *)(void *)(classes.first + index * classes.stride);
}

static void give_classes(size_t count)
{
    while (count > 0)
        lock_release(class_lock(--count), LOCK_CLASSES);
}

/* They share a rank, and are all taken only here, in the order of their numbers. */
static bool take_classes(uint64_t patience)
{
    size_t count = 0;
    while (count < classes.count &&
           lock_acquire(class_lock(count), LOCK_CLASSES,
                        count ? size_min(patience, FOREVER - 1) : patience))
        count++;
    if (count < classes.count)
        give_classes(count);
    return count == classes.count;
}

bool locks_take(uint32_t set, uint64_t patience)
{
    for (uint32_t rest = set; rest; rest &= rest - 1) {
        enum lock_name name = (enum lock_name)__builtin_ctz(rest);
        if (!(name == LOCK_CLASSES ? take_classes(patience) : lock_take_within(name, patience))) {
            locks_give(set & ~rest);
            return false;
        }
    }
    return true;
}

void locks_give(uint32_t set)
{
    for (int name = LOCK_COUNT; name-- > 0;) {
        if (set >> name & 1 && name == LOCK_CLASSES)
            give_classes(classes.count);
        else if (set >> name & 1)
            lock_give((enum lock_name)name);
    }
}
