/* Futexes, and all of Besom's locks. They work on threads that libc does not know. */
#ifndef BESOM_OS_LOCK_H
#define BESOM_OS_LOCK_H

#include "arch/processor.h"
#include "base/message.h"

#define FOREVER UINT64_MAX

/* Sleeps while the word holds `expected`, for at most `timeout` nanoseconds. May return early. */
void futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout);
void futex_wake(_Atomic uint32_t *word, int count);

/* By rank: a thread waits for a lock only while it holds none from there on. */
enum lock_name {
    LOCK_START,            /* start-up, and becoming a child */
    LOCK_LISTENER_CONTROL, /* whether the listener runs */
    LOCK_LISTENER_WORK,    /* held while the listener or its deputy has any other */
    LOCK_COLLECTOR,        /* the collection, the pacer, the statistics and the trace */
    LOCK_SHARED_HEAP,      /* the thread heap of threads that cannot have their own */
    LOCK_ANNOTATIONS,      /* all of weak/ */
    LOCK_THREAD_HEAPS,     /* the list of them */
    LOCK_CLASSES,          /* one for each size class: its shelves and spans */
    LOCK_LARGE,            /* large blocks' records, the page owners and heap.large_extent */
    LOCK_SPAN_POOL,        /* the pool and heap.small_extent */
    LOCK_PROFILE,          /* the heap profile's counts and file */
    LOCK_SITES,            /* allocation stacks and modules */
    LOCK_VERIFY,           /* the words that the verifier excuses */
    LOCK_METADATA,         /* its allocator */

    /* A signal handler may need these, so they are held with signals blocked. Any fork frees them,
     * since _Fork runs no handlers and its child may call write. */
    LOCK_KERNEL_HELD, /* the pointers that the kernel holds */
    LOCK_OPENING,     /* keeps markers from closing a page under each other */
    LOCK_HELPERS,     /* starting marker threads, against suspending them */
    LOCK_DESCRIPTORS, /* opening and closing Besom's own outside a pause */
    LOCK_WORK,        /* the markers' pool */
    LOCK_EVENTS,      /* the trace's ring */
    LOCK_TRIAL,       /* one trial of a seccomp filter serves all */
    LOCK_WINDOW,      /* the regions of address space */
    LOCK_COUNT
};

/* Sets of them. */
#define LOCK_BIT(name) ((uint32_t)1 << (name))
#define LOCKS_FROM(first, last) (2 * LOCK_BIT(last) - LOCK_BIT(first))
#define LOCKS_OF_HEAP LOCKS_FROM(LOCK_THREAD_HEAPS, LOCK_SPAN_POOL)

enum { LOCK_FREE, LOCK_HELD, LOCK_CONTENDED };

/* Zeroed memory is a free lock. It is not recursive. */
struct lock {
    _Atomic uint32_t state;
};

/* The last eight start a page of their own. */
extern struct locks {
    _Alignas(PAGE_BYTES_MOST) bool are_checked; /* their order is; set once, at start-up */
    char gap[PAGE_BYTES_MOST - (LOCK_KERNEL_HELD + 1) * CACHE_LINE_BYTES];
    struct {
        _Alignas(CACHE_LINE_BYTES) struct lock lock;
    } named[LOCK_COUNT];
} locks __attribute__((visibility("hidden")));

/* Has a fork free those. Before any of them is first taken. */
void locks_init(void);

/* Where that is refused or ignored, as under some emulators. */
void locks_free_after_fork(void);

/* Says where the locks named LOCK_CLASSES are. */
void locks_enrol_classes(struct lock *first, size_t stride, size_t count);

/* Only while locks.are_checked: records that this thread takes the lock, and aborts if it is to
 * wait for it out of order; or records that it gives it back. */
void lock_note_taking(enum lock_name name, bool may_wait);
void lock_note_giving(enum lock_name name);

/* A signal handler starts afresh. Returns what the thread was recorded as holding. */
uint32_t locks_exchange_record(uint32_t held);

/* False if it stays held for that many nanoseconds. */
bool lock_wait(struct lock *lock, uint64_t timeout);

/* Only a wait that is FOREVER can deadlock, so only that must keep the order. */
static inline bool lock_acquire(struct lock *lock, enum lock_name name, uint64_t timeout)
{
    uint32_t expected = LOCK_FREE;
    if (UNLIKELY(locks.are_checked) && timeout == FOREVER)
        lock_note_taking(name, true);
    bool is_taken =
        atomic_compare_exchange_strong_explicit(&lock->state, &expected, LOCK_HELD,
                                                memory_order_acquire, memory_order_relaxed) ||
        (timeout && lock_wait(lock, timeout));
    if (UNLIKELY(locks.are_checked) && is_taken)
        lock_note_taking(name, false);
    return is_taken;
}

static inline void lock_release(struct lock *lock, enum lock_name name)
{
    if (UNLIKELY(locks.are_checked))
        lock_note_giving(name);
    if (atomic_exchange_explicit(&lock->state, LOCK_FREE, memory_order_release) == LOCK_CONTENDED)
        futex_wake(&lock->state, 1);
}

static inline bool lock_take_within(enum lock_name name, uint64_t timeout)
{
    return lock_acquire(&locks.named[name].lock, name, timeout);
}

static inline void lock_take(enum lock_name name)
{
    lock_take_within(name, FOREVER);
}

static inline void lock_give(enum lock_name name)
{
    lock_release(&locks.named[name].lock, name);
}

static inline bool lock_is_taken(enum lock_name name)
{
    return atomic_load_explicit(&locks.named[name].lock.state, memory_order_relaxed) != LOCK_FREE;
}

#define ASSERT_HELD(name) ASSERT(lock_is_taken(name))

/* The same with those signals blocked in between. The first returns the mask for the second. */
uint64_t lock_take_blocking(enum lock_name name, uint64_t signals);
void lock_give_unblocking(enum lock_name name, uint64_t mask);

/* A whole set, in order. False, with none held, if one stays taken for longer than `patience`. */
bool locks_take(uint32_t set, uint64_t patience);
void locks_give(uint32_t set);

#endif
