/* An exact peak needs all threads' calls in one order, which one lock gives them. Under sampling
 * that would be most of the cost, so each thread adds up its blocks without a stack in a batch. The
 * batch lies in the file too, and so only the peak can be off, by what the batches held. */
#include "profile/tally.h"

#include "base/options.h"
#include "leaks/sampling.h"
#include "os/lock.h"
#include "os/signal_mask.h"

enum { BATCH_ALLOCATIONS_MOST = 1024, BATCH_BYTES_MOST = 32768 };

/* This is LOCK_PROFILE. It has a word of its own so that a fork need not wait for it: the child
 * starts afresh, and a handler that forks may have interrupted the holder. */
PER_PROCESS static struct lock lock;
PER_PROCESS static atomic_bool was_opened; /* set under the lock */
PER_PROCESS static VECTOR(struct profile_counts *) spare_batches;

PER_PROCESS struct profile_stack *tally_private_blank;

/* Lets a signal handler that allocates go ahead, where it would wait for its own thread. */
static THREAD_LOCAL bool holds_lock;

static THREAD_LOCAL struct profile_counts *batch;
static THREAD_LOCAL bool has_asked_for_batch;
static pthread_key_t batch_key;
static bool has_batch_key;

/* Pass the result to `leave`. */
static ALWAYS_INLINE bool enter(void)
{
    if (holds_lock)
        return false;
    holds_lock = true;
    compiler_fence();
    lock_acquire(&lock, LOCK_PROFILE, FOREVER);
    return true;
}

static ALWAYS_INLINE void leave(bool took_lock)
{
    if (!took_lock)
        return;
    lock_release(&lock, LOCK_PROFILE);
    compiler_fence();
    holds_lock = false;
}

/* The weight depends on the size alone, so a free takes away just what the allocation added. */
static NOINLINE void change_unseen(struct profile_stack *stack, struct profile_counts change,
                                   size_t size)
{
    double others = sampling_weight(size) - 1;
    int64_t parts = (int64_t)(others * PROFILE_BLOCK_PARTS + 0.5);
    int64_t bytes = (int64_t)(others * (double)size + 0.5);
    tally_change_counts(&stack->unseen,
                        (struct profile_counts){ change.allocations * parts,
                                                 change.allocations * bytes,
                                                 change.temporaries * parts, change.blocks * parts,
                                                 change.blocks * bytes },
                        store_header->peak_bytes);
}

static ALWAYS_INLINE void count_in_turn(uint32_t site, struct profile_counts change, size_t size)
{
    struct profile_stack *stack = stack_of_site(site);
    if (UNLIKELY(!stack))
        return;
    if (options.sample && site != stacks.blank_site)
        change_unseen(stack, change, size);
    tally_change_stack(stack, change);
}

static NOINLINE void empty_batch(void)
{
    bool took_lock = enter();
    struct profile_counts change = *batch;
    *batch = (struct profile_counts){ 0 };
    tally_change_stack(stacks.blank, change);
    leave(took_lock);
}

static void give_batch_back(void *unused)
{
    (void)unused;
    if (!batch)
        return;
    empty_batch();
    bool took_lock = enter();
    (void)VECTOR_PUSH(spare_batches, batch);
    batch = NULL;
    leave(took_lock);
}

/* The record is longer than its counts, so that no two share a cache line. */
static NOINLINE void take_batch(void)
{
    has_asked_for_batch = true;
    if (!has_batch_key || pthread_setspecific(batch_key, &batch) != 0)
        return;
    uint64_t mask = signal_mask_block(PROGRAM_SIGNALS);
    bool took_lock = enter();
    if (stacks.blank) {
        batch = spare_batches.count ? spare_batches.items[--spare_batches.count]
                                    : store_add(PROFILE_BATCH, sizeof *batch + CACHE_LINE_BYTES);
        store_publish();
    }
    leave(took_lock);
    signal_mask_restore(mask);
}

static ALWAYS_INLINE void count(uint32_t site, struct profile_counts change, size_t size)
{
    if (tally_is_alone()) {
        count_in_turn(site, change, size);
    } else if (site == stacks.blank_site && batch) {
        profile_counts_add(batch, change);
        if (batch->allocations > BATCH_ALLOCATIONS_MOST || batch->bytes > BATCH_BYTES_MOST ||
            batch->bytes < -BATCH_BYTES_MOST)
            empty_batch();
    } else {
        bool took_lock = enter();
        count_in_turn(site, change, size);
        leave(took_lock);
        if (options.sample && !has_asked_for_batch && site == stacks.blank_site)
            take_batch();
    }
}

void tally_init(void)
{
    has_batch_key = options.sample && pthread_key_create(&batch_key, give_batch_back) == 0;
}

void tally_open(void)
{
    if (was_opened)
        return;
    uint64_t mask = signal_mask_block(PROGRAM_SIGNALS);
    bool took_lock = enter();
    if (!was_opened && stacks_open() && !options.listen)
        tally_private_blank = stacks.blank;
    was_opened = true;
    leave(took_lock);
    signal_mask_restore(mask);
}

/* The site itself once it has a record, or else the blank one. */
static NOINLINE uint32_t find_room(uint32_t site)
{
    bool took_lock = enter();
    if (!stack_of_site(site) && !stacks_extend(site))
        site = stacks.blank_site;
    leave(took_lock);
    return site;
}

/* Without the lock the number of records can only be too low. */
uint32_t tally_any_allocation(uint32_t site, size_t size)
{
    site = site ? site : stacks.blank_site;
    if (UNLIKELY(site - stacks.blank_site >= LOAD_RELAXED(stacks.records.count)))
        site = find_room(site);
    count(site, counts_of_allocation(size), size);
    return site;
}

void tally_any_free(uint32_t site, size_t size, bool is_temporary)
{
    count(site, counts_of_free(size, is_temporary), size);
}

void tally_reclaimed(uint32_t site, size_t size)
{
    bool took_lock = enter();
    count_in_turn(site, counts_of_free(size, false), size);
    leave(took_lock);
}

void tally_note(unsigned flag)
{
    if (!store_header || LOAD_RELAXED(store_header->flags) & flag)
        return;
    bool took_lock = enter();
    store_header->flags |= flag;
    leave(took_lock);
}

void tally_note_time(void)
{
    bool took_lock = enter();
    if (store_header)
        timeline_advance(store_header);
    leave(took_lock);
}

void tally_reset_after_fork(void)
{
    store_disown();
    batch = NULL;
    has_asked_for_batch = false;
}
