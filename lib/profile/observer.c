/* Blocks keep the classes of a plain run. The entries label and count them, and the slow paths
 * behind those only find the memory. */
#include "profile/profile.h"

#include "alloc/allocate.h"
#include "alloc/free.h"
#include "base/options.h"
#include "collect/idle.h"
#include "collect/schedule.h"
#include "leaks/backtrace.h"
#include "leaks/command_pipe.h"
#include "leaks/labels.h"
#include "leaks/sampling.h"
#include "leaks/sites.h"
#include "leaks/snapshot.h"
#include "os/metadata.h"
#include "os/readiness.h"
#include "os/region.h"
#include "os/sandbox.h"
#include "os/signal_mask.h"
#include "profile/tally.h"

#include <errno.h>
#include <string.h>

/* Less than a label could count. */
#define SLACK_BYTES_MOST GIB

/* The block that this thread's last call allocated, or 0. It is inverted, so as to keep nothing
 * alive. */
static THREAD_LOCAL uintptr_t newest;

static void (*next_on_reclaim)(struct range block, uint8_t state);

static NOINLINE uint32_t site_if_sampled(enum snapshot_allocator allocator, size_t size,
                                         uintptr_t spill)
{
    tally_open();
    if (!sandbox_is_known_to_allow(ABLE_TO_PROFILE)) {
        tally_note(PROFILE_FILTERED);
        return 0;
    }
    return sampling_takes(size) ? backtrace_site(allocator, spill) : 0;
}

static ALWAYS_INLINE uint32_t site_of(enum snapshot_allocator allocator, size_t size,
                                      uintptr_t spill)
{
    if (UNLIKELY(backtrace_is_busy || size >= BLOCK_BYTES_LIMIT))
        return SITE_OWN;
    return sampling_passes_over(size) ? 0 : site_if_sampled(allocator, size, spill);
}

static ALWAYS_INLINE void count_allocation(void *pointer, struct label *label, uint32_t site,
                                           size_t size, size_t slot_size)
{
    if (UNLIKELY(site == SITE_OWN))
        return;
    newest = ~(uintptr_t)pointer;
    label_set(label, tally_allocation(site, size), slot_size - size);
}

static ALWAYS_INLINE void count_free(uintptr_t start, struct label label, size_t slot_size)
{
    if (!label.slack)
        return;
    bool is_temporary = newest == ~start;
    newest = 0;
    tally_free(label.site, slot_size - (label.slack == NO_SLACK ? 0 : label.slack), is_temporary);
}

/* Takes the label off, and returns it. */
static struct label unlabel(const struct block *block)
{
    struct label label = label_read(block);
    label_remove(block);
    return label;
}

static void count_any(void *pointer, uint32_t site, size_t size)
{
    struct block block;
    if (!block_find((uintptr_t)pointer, &block))
        return;
    struct label *label = label_create(&block);
    if (label)
        count_allocation(pointer, label, site, size, range_size(block.range));
    else
        MESSAGE_ONCE("there is no memory to profile all the blocks");
}

static ALWAYS_INLINE void count_small(void *block, size_t size_class, uint32_t site, size_t size)
{
    struct label *label = label_of_small((uintptr_t)block);
    if (LIKELY(label))
        count_allocation(block, label, site, size, size_class_bytes[size_class]);
    else
        count_any(block, site, size);
}

static enum snapshot_allocator allocator_of(uintptr_t kind_and_allocator)
{
    return (enum snapshot_allocator)(kind_and_allocator >> ALLOCATOR_SHIFT);
}

static NOINLINE void *allocate_with_care(size_t size, uintptr_t kind_and_allocator,
                                         size_t alignment, bool zeroed, uintptr_t spill,
                                         uint32_t site)
{
    struct request request = request_of(size, kind_and_allocator, alignment, zeroed, spill);
    void *block = allocate_block(&request, take_from_heap);
    count_any(block, site, size);
    return block;
}

static ALWAYS_INLINE void *take_at_hand(struct thread_heap *local, size_t size_class, bool zeroed)
{
    struct besom_run_v1 *run = &local->runs[size_class];
    if (!cache_has_block(&local->caches[size_class]))
        return run_has_room(run) ? run_take(run, size_class_bytes[size_class]) : NULL;
    void *block = cache_pop(&local->caches[size_class]);
    return zeroed ? memset(block, 0, size_class_bytes[size_class]) : block;
}

static ALWAYS_INLINE void *allocate_at(size_t size, uintptr_t kind_and_allocator, size_t alignment,
                                       bool zeroed, uintptr_t spill, uint32_t site)
{
    struct thread_heap *local = thread_own_heap();
    if (size >= SMALL_LIMIT || (uint8_t)kind_and_allocator != BESOM_PLAIN ||
        alignment > GRANULE_BYTES || !local || thread_perturbation)
        return allocate_with_care(size, kind_and_allocator, alignment, zeroed, spill, site);
    size_t size_class =
        size_class_of(family_for(allocator_of(kind_and_allocator), BESOM_PLAIN), size);
    void *block = take_at_hand(local, size_class, zeroed);
    if (!block)
        return allocate_with_care(size, kind_and_allocator, alignment, zeroed, spill, site);
    count_small(block, size_class, site, size);
    return block;
}

static NOINLINE void *allocate_any(size_t size, uintptr_t kind_and_allocator, size_t alignment,
                                   uintptr_t zeroed, uintptr_t spill)
{
    return allocate_at(size, kind_and_allocator, alignment, zeroed, spill,
                       site_of(allocator_of(kind_and_allocator), size, spill));
}

/* A second copy, from which the compiler can drop all that concerns stacks. */
static void *enter_allocate(size_t size, uintptr_t kind_and_allocator, size_t alignment,
                            uintptr_t zeroed, uintptr_t spill)
{
    if (size >= SMALL_LIMIT || zeroed || backtrace_is_busy || !sampling_passes_over(size))
        return allocate_any(size, kind_and_allocator, alignment, zeroed, spill);
    return allocate_at(size, kind_and_allocator, alignment, false, spill, 0);
}

/* NULL unless it is an ordinary block with a label. After a fork that ran no handlers, the profile
 * is the parent's until the slow path has noticed. */
static ALWAYS_INLINE struct label *ordinary_label_of(void *pointer, size_t size_class)
{
    struct label *label =
        size_class && process_is_ready() ? label_of_small((uintptr_t)pointer) : NULL;
    return label && label->slack ? label : NULL;
}

static ALWAYS_INLINE void count_ordinary_free(void *pointer, size_t size_class, struct label *label)
{
    struct label old = *label;
    label->slack = 0;
    count_free((uintptr_t)pointer, old, size_class_bytes[size_class]);
}

/* For a block that has lost its label. */
static ALWAYS_INLINE void give_back(void *pointer, size_t size_class)
{
    struct thread_heap *local = thread_own_heap();
    if (LIKELY(local && cache_has_room(&local->caches[size_class])))
        cache_push(&local->caches[size_class], pointer);
    else
        free_with_care(pointer);
}

static NOINLINE void free_for_loader(void *pointer)
{
    if (sandbox_is_open())
        sites_note_unloading();
    free_with_care(pointer);
}

static void enter_free(void *pointer, uintptr_t caller)
{
    /* Just after it has unmapped a library, and before it lets another be loaded. */
    if (UNLIKELY(range_contains(backtrace_loader, caller))) {
        free_for_loader(pointer);
        return;
    }
    size_t size_class = ordinary_class_of(pointer);
    struct label *label = ordinary_label_of(pointer, size_class);
    if (UNLIKELY(!label)) {
        free_with_care(pointer);
        return;
    }
    count_ordinary_free(pointer, size_class, label);
    give_back(pointer, size_class);
}

static bool release(const struct block *block)
{
    count_free(block->range.start, unlabel(block), range_size(block->range));
    return false;
}

static NOINLINE void *reallocate_with_care(void *pointer, size_t size,
                                           enum snapshot_allocator allocator, uint32_t site)
{
    struct block block = block_or_abort(pointer, "realloc");
    struct label old = unlabel(&block);
    void *moved = reallocate_block(pointer, size, allocator, site);
    if (moved) {
        count_free((uintptr_t)pointer, old, range_size(block.range));
        count_any(moved, site, size);
    } else if (old.slack) {
        *label_of(&block) = old;
    }
    return moved;
}

static bool fits_well(size_t size, size_t capacity)
{
    return size <= capacity &&
           capacity - size <=
               size_min(size_max(capacity / 2, 4 * (size_t)GRANULE_BYTES), SLACK_BYTES_MOST);
}

/* It counts as a free and then an allocation, whether or not the block moves. */
static void *enter_reallocate(uintptr_t address, size_t size, uintptr_t allocator_number,
                              uintptr_t unused, uintptr_t spill)
{
    (void)unused;
    process_start();
    void *pointer = (void *)address;
    enum snapshot_allocator allocator = (enum snapshot_allocator)allocator_number;
    uint32_t site = site_of(allocator, size, spill);
    size_t size_class = ordinary_class_of(pointer);
    struct label *label = ordinary_label_of(pointer, size_class);
    struct thread_heap *local = thread_own_heap();
    if (!label || size >= SMALL_LIMIT || !local || thread_perturbation)
        return reallocate_with_care(pointer, size, allocator, site);
    size_t capacity = size_class_usable_bytes(size_class);
    if (fits_well(size, capacity)) {
        count_ordinary_free(pointer, size_class, label);
        count_allocation(pointer, label, site, size, size_class_bytes[size_class]);
        return pointer;
    }
    size_t new_class = size_class_of(family_for(allocator, BESOM_PLAIN), size);
    void *moved = take_at_hand(local, new_class, false);
    if (!moved)
        return reallocate_with_care(pointer, size, allocator, site);
    memcpy(moved, pointer, size_min(size, capacity));
    count_ordinary_free(pointer, size_class, label);
    give_back(pointer, size_class);
    count_small(moved, new_class, site, size);
    return moved;
}

/* Only realloc comes here. A large block that has moved once will grow again. */
static void *allocate(const struct request *request)
{
    struct request ample = *request;
    if (request->size < SMALL_LIMIT || request->size >= BLOCK_BYTES_LIMIT || window_is_tight())
        return allocate_block(request, take_from_heap);
    ample.size += size_min(request->size / 4, SLACK_BYTES_MOST / 2);
    int saved_errno = errno;
    void *block = allocate_block(&ample, take_from_heap);
    errno = saved_errno;
    return block ? block : allocate_block(request, take_from_heap);
}

static bool resize(struct block *block, const struct request *request)
{
    size_t capacity = block_capacity(block);
    if (request->size <= capacity)
        return fits_well(request->size, capacity);
    if (!block->large || request->size >= BLOCK_BYTES_LIMIT)
        return false;
    schedule_poll(request->size - capacity, 0);
    if (!large_resize(block->large, request->size))
        return false;
    schedule_count(request->size - capacity);
    idle_trim(capacity);
    return true;
}

/* What a collection reclaims counts as freed when it is swept. */
static void on_reclaim(struct range slot, uint8_t state)
{
    struct block block;
    struct label label = block_find(slot.start, &block) ? unlabel(&block) : (struct label){ 0 };
    if (label.slack)
        tally_reclaimed(label.site, labelled_size(&block, label));
    if (next_on_reclaim)
        next_on_reclaim(slot, state);
}

static const struct observer profiler = { .enter_allocate = enter_allocate,
                                          .enter_reallocate = enter_reallocate,
                                          .enter_free = enter_free,
                                          .allocate = allocate,
                                          .resize = resize,
                                          .release = release,
                                          .uses_caches = true };

void profile_observe(void)
{
    if (options.snapshot[0])
        message_print("there will be no snapshot, because the option profile is set too");
    observer = &profiler;
    next_on_reclaim = heap.on_reclaim;
    heap.on_reclaim = on_reclaim;
    metadata_deferred_signals = PROGRAM_SIGNALS;
    snapshot_note_start();
    command_pipe_init_for_profile();
    command_pipe_introduce(snapshot_start_time());
    tally_init();
    tally_open();
}

/* The child may be about to lose the right to make its file. But if it may have inherited a lock,
 * it must be able to exec without needing that. */
void profile_reset_after_fork(void)
{
    if (observer != &profiler)
        return;
    tally_reset_after_fork();
    if (!process_may_have_orphaned_locks())
        tally_open();
}

__attribute__((destructor)) static void at_exit(void)
{
    if (observer == &profiler && process_is_ready())
        tally_note_time();
}
