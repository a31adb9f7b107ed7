#include "leaks/recording.h"

#include "alloc/allocate.h"
#include "alloc/free.h"
#include "base/options.h"
#include "checkers/checkers.h"
#include "collect/collection.h"
#include "collect/schedule.h"
#include "leaks/backtrace.h"
#include "leaks/command_pipe.h"
#include "leaks/final_snapshot.h"
#include "leaks/freeing.h"
#include "leaks/heap_check.h"
#include "leaks/labelled.h"
#include "leaks/leaving.h"
#include "leaks/misuse.h"
#include "leaks/reclaimed.h"
#include "leaks/sampling.h"
#include "mark/verify.h"
#include "world/program_signals.h"

#include <string.h>

/* Keeps a pointer past the end of a block from pointing to the next, or else holds its guard. Set
 * once, at start-up. */
static size_t padding = 1;

/* Most blocks are a few granules, too few for a call to pay. */
static ALWAYS_INLINE void clear_slot(char *block, size_t size)
{
    if (size > 8 * (size_t)GRANULE_BYTES) {
        memset(block, 0, size);
        return;
    }
    for (size_t done = 0; done < size; done += GRANULE_BYTES) {
        memset(block + done, 0, GRANULE_BYTES);
        compiler_fence();
    }
}

static ALWAYS_INLINE void *take_listed(struct thread_heap *local, size_t size_class)
{
    struct besom_run_v1 *run = &local->runs[size_class];
    if (!cache_has_block(&local->caches[size_class]))
        return run_has_room(run) ? run_take(run, size_class_bytes[size_class]) : NULL;
    char *block = cache_pop(&local->caches[size_class]);
    clear_slot(block, size_class_bytes[size_class]);
    return block;
}

/* NULL unless it is a small plain block that the thread has at hand. */
static ALWAYS_INLINE void *take_quickly(size_t size, uintptr_t kind_and_allocator, size_t alignment,
                                        uint32_t site)
{
    struct thread_heap *local = thread_own_heap();
    if (size >= SMALL_LIMIT - padding || (uint8_t)kind_and_allocator != BESOM_PLAIN ||
        alignment > GRANULE_BYTES || !local || checkers_disablings)
        return NULL;
    size_t size_class = size_class_of(FAMILY_PLAIN, size + padding);
    void *block = take_listed(local, size_class);
    struct label *label = block ? label_of_small((uintptr_t)block) : NULL;
    /* A slot can only be at hand once the slow path has given its span labels. */
    if (!label)
        return NULL;
    if (heap_check_is_on)
        guard_lay(block, size, size_class_bytes[size_class] - size);
    label_set(label, site, size_class_bytes[size_class] - size);
    return block;
}

static void *allocate(const struct request *request)
{
    return checkers_note_allocated(labelled_allocate(request, padding, take_from_heap));
}

/* Apart, so that its caller's frame holds nothing, and that can end in a jump. */
static NOINLINE void *allocate_at(size_t size, uintptr_t kind_and_allocator, size_t alignment,
                                  uintptr_t spill, uint32_t site)
{
    struct request request = request_of(size, kind_and_allocator, alignment, true, spill);
    request.site = site;
    bool is_held_off = final_snapshot_hold_off();
    void *block = allocate(&request);
    program_signals_deliver_if(is_held_off);
    return block;
}

static NOINLINE void *allocate_with_care(size_t size, uintptr_t kind_and_allocator,
                                         size_t alignment, uintptr_t spill, uint32_t site)
{
    return leave(allocate_at(size, kind_and_allocator, alignment, spill, site), spill,
                 SLOW_STACK_BYTES);
}

static NOINLINE void *allocate_if_sampled(size_t size, uintptr_t kind_and_allocator,
                                          size_t alignment, uintptr_t spill)
{
    uint32_t site = labelled_site((enum snapshot_allocator)(kind_and_allocator >> ALLOCATOR_SHIFT),
                                  size, spill);
    void *block = take_quickly(size, kind_and_allocator, alignment, site);
    return block ? leave(block, spill, SITE_STACK_BYTES)
                 : allocate_with_care(size, kind_and_allocator, alignment, spill, site);
}

/* What libunwind allocates is always labelled, as Besom's own. */
static ALWAYS_INLINE bool is_passed_over(size_t size)
{
    return size < BLOCK_BYTES_LIMIT && sampling_passes_over(size) && !backtrace_is_busy;
}

static void *enter_allocate(size_t size, uintptr_t kind_and_allocator, size_t alignment,
                            uintptr_t zeroed, uintptr_t spill)
{
    (void)zeroed;
    if (!is_passed_over(size))
        return allocate_if_sampled(size, kind_and_allocator, alignment, spill);
    void *block = take_quickly(size, kind_and_allocator, alignment, 0);
    return LIKELY(block) ? leave(block, spill, QUICK_STACK_BYTES)
                         : allocate_with_care(size, kind_and_allocator, alignment, spill, 0);
}

/* The label of a block that is small and plain, and needs no special care; or NULL. */
static ALWAYS_INLINE struct label *ordinary_label_of(const void *pointer, size_t size_class)
{
    struct label *label = size_class ? label_of_small((uintptr_t)pointer) : NULL;
    return label && label->slack ? label : NULL;
}

static bool resize_in_place(struct block *block, const struct request *request)
{
    if (!checkers_allow_resize(block))
        return false;
    size_t old_size = labelled_usable_size(block);
    size_t growth = size_excess(request->size + padding, range_size(block->range));
    if (block->large && growth && request->size < BLOCK_BYTES_LIMIT && label_read(block).slack) {
        schedule_poll(growth, 0);
        if (!large_resize(block->large, request->size + padding - 1))
            return false;
        schedule_count(growth);
        block->range = large_range(block->large);
    }
    return labelled_resize(block, request, padding, old_size);
}

static bool resize(struct block *block, const struct request *request)
{
    if (heap_check_is_on)
        heap_check_before_resize(block, request->site);
    bool is_resized = resize_in_place(block, request);
    if (heap_check_is_on)
        heap_check_after_resize(block);
    return is_resized;
}

/* A copy, or NULL unless an ordinary block outgrows its slot, and the thread has a larger one at
 * hand. */
static ALWAYS_INLINE void *grow_quickly(void *pointer, size_t size, uint32_t site)
{
    size_t size_class = ordinary_class_of(pointer);
    struct label *label = ordinary_label_of(pointer, size_class);
    size_t slot_size = size_class_bytes[size_class];
    void *moved = label && size > slot_size - padding
                      ? take_quickly(size, BESOM_PLAIN, GRANULE_BYTES, site)
                      : NULL;
    if (!moved)
        return NULL;
    return memcpy(moved, pointer, slot_size - label->slack);
}

static void *enter_reallocate(uintptr_t pointer, size_t size, uintptr_t allocator, uintptr_t unused,
                              uintptr_t spill)
{
    (void)unused;
    uint32_t site =
        is_passed_over(size) ? 0 : labelled_site((enum snapshot_allocator)allocator, size, spill);
    void *moved = grow_quickly((void *)pointer, size, site);
    if (moved)
        return leave(moved, spill, freeing_free((void *)pointer, site));
    return leave(
        freeing_reallocate((void *)pointer, size, (enum snapshot_allocator)allocator, site, spill),
        spill, SLOW_STACK_BYTES);
}

static const struct observer recorder = {
    .enter_allocate = enter_allocate,
    .enter_reallocate = enter_reallocate,
    .enter_free = freeing_enter,
    .allocate = allocate,
    .resize = resize,
    .release = freeing_release,
    .usable_size = labelled_usable_size,
    .hold_off = final_snapshot_hold_off,
    .uses_caches = true,
};

void recording_observe(void)
{
    observer = &recorder;
    command_pipe_init();
    heap_check_is_on = options.check_heap;
    padding = options.check_heap ? GUARD_BYTES_LEAST : 1;
    freeing_init();
    collection_hooks.inspect = reclaimed_count;
    verify_before_abort = misuse_tell_missing_barrier;
    heap.clear_recycled = true;
    /* Counting leaks takes a pass over the whole heap. So does verifying, which needs them. */
    options.young &= options.verify;
}

bool recording_is_on(void)
{
    return observer == &recorder;
}
