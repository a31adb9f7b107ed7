/* What one thread allocates from with no lock and no atomic: a run for each class, more
 * runs claimed in advance, and a cache of the plain blocks that it has freed.
 *
 * Only the owner changes it. A pause can stop the owner at any instruction and then reads it, so
 * every step keeps this true: a slot is listed here or its address is in a register (or both), and
 * a slot that is listed holds nothing of the program's. The compiler's order is enough for that on
 * any processor: the owner stops in its own signal handler, whose answer publishes all before it.
 */
#ifndef BESOM_HEAP_THREAD_HEAP_H
#define BESOM_HEAP_THREAD_HEAP_H

#include "base/list.h"
#include "heap/central.h"
#include "heap/free_cache.h"
#include "os/lock.h"

#include <sys/types.h>

/* The runs of one shape, which has no cache. */
struct shaped_runs {
    struct besom_run_v1 runs[CLASSES_PER_KIND];
    uint64_t used_classes;
    uint8_t refills[CLASSES_PER_KIND];
    struct claim claims[CLASSES_PER_KIND];
};

/* Zeroed, it is a heap whose fast paths all fail. */
struct thread_heap {
    union {
        struct besom_run_v1 runs[SIZE_CLASS_COUNT];
        struct {
            struct besom_run_v1 malloc_runs[FIRST_KIND_CLASS];
            struct besom_thread_v1
                inlined; /* the thread-local pointer to it serves for the whole */
        };
    };
    struct free_cache caches[PLAIN_CLASS_COUNT];
    struct cache_growth growth;
    struct shaped_runs **shaped; /* by shape, or NULL; these two change under LOCK_THREAD_HEAPS */
    size_t shaped_count;
    struct link link;
    pid_t owner; /* 0 for one that is parked, or that threads share under a lock */
    struct thread_heap *next_parked;
    size_t parked_bytes;
    uint64_t used_classes[SIZE_CLASS_COUNT / 64]; /* one bit each */
    uint8_t refills[SIZE_CLASS_COUNT];            /* claims grow with this */
    struct claim claims[SIZE_CLASS_COUNT];
};

static ALWAYS_INLINE bool run_has_room(const struct besom_run_v1 *run)
{
    return run->cursor < run->limit;
}

/* A descending run holds the complements of its addresses, so that its cursor still counts up. */
static ALWAYS_INLINE uintptr_t run_address(uintptr_t position)
{
    return position ^ (uintptr_t)((intptr_t)position >> 63);
}

static ALWAYS_INLINE void *run_take(struct besom_run_v1 *run, size_t slot_size)
{
    uintptr_t block = run_address(run->cursor);
    uintptr_t next = run->cursor + slot_size;
    KEEP_IN_REGISTER(block);
    run->cursor = next;
    KEEP_IN_REGISTER(block);
    return (void *)block;
}

/* NULL if the thread has none for that shape yet. */
static ALWAYS_INLINE struct shaped_runs *thread_heap_shaped(const struct thread_heap *local,
                                                            size_t shape)
{
    return LIKELY(shape < local->shaped_count) ? local->shaped[shape] : NULL;
}

/* A block from the present run, or NULL. The request is small. */
static ALWAYS_INLINE void *thread_heap_take_shaped(struct thread_heap *local, size_t shape,
                                                   size_t request)
{
    struct shaped_runs *shaped = thread_heap_shaped(local, shape);
    size_t size_class = size_class_of(FAMILY_PLAIN, request);
    return LIKELY(shaped && run_has_room(&shaped->runs[size_class % CLASSES_PER_KIND]))
               ? run_take(&shaped->runs[size_class % CLASSES_PER_KIND],
                          size_class_bytes[size_class])
               : NULL;
}

/* NULL if there is no memory. */
struct thread_heap *thread_heap_create(pid_t owner);

/* Frees every slot that it holds. For its owner, or for anyone once the owner has ended. */
void thread_heap_flush(struct thread_heap *local);
void thread_heap_destroy(struct thread_heap *local);

/* A block from the runs, zeroed unless it is data, or NULL if the class needs a refill. */
void *thread_heap_take(struct thread_heap *local, unsigned size_class);

/* Claims at least one slot and about `most_bytes` at most. Returns the bytes, or 0 if it cannot. */
size_t thread_heap_refill(struct thread_heap *local, unsigned size_class, size_t most_bytes);

/* The number of the span that it last claimed from, or 0. */
uint32_t thread_heap_claimed_span(const struct thread_heap *local, unsigned size_class);

/* Caches a freed plain block, making room first. Returns a block found freed twice, or NULL. */
void *thread_heap_cache(struct thread_heap *local, unsigned size_class, void *block);

/* The bytes in its runs and cache, and its own. For its owner. */
size_t thread_heap_unused_bytes(const struct thread_heap *local);

/* Whether the slot is unused in this heap's runs or cache. For its owner. */
bool thread_heap_lists(const struct thread_heap *local, uintptr_t block);

/* In a pause: drops the heaps of threads that have ended. The sweep takes their slots. */
void thread_heaps_drop_ended(bool (*is_alive)(pid_t thread));

/* Then: gives every listed slot STATE_HELD, so that it is neither marked nor swept. */
void thread_heaps_hold_slots(void);

/* In any pause: the blocks that threads have just allocated may now be marked. */
void thread_heaps_end_fresh(void);

/* In a pause that will not sweep: undoes that. */
void thread_heaps_release_slots(void);

/* In the child of a fork: only `survivor` still has an owner. If it is not known, all are kept. */
void thread_heaps_adopt_after_fork(struct thread_heap *survivor, pid_t owner);

#endif
