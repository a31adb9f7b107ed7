#include "leaks/recording.h"

#include "alloc/allocate.h"
#include "alloc/free.h"
#include "arch/frame.h"
#include "arch/scrub.h"
#include "base/options.h"
#include "collect/collection.h"
#include "collect/schedule.h"
#include "leaks/backtrace.h"
#include "leaks/command_pipe.h"
#include "leaks/final_snapshot.h"
#include "leaks/labelled.h"
#include "leaks/labels.h"
#include "leaks/reclaimed.h"
#include "leaks/sampling.h"
#include "leaks/sites.h"
#include "world/program_signals.h"

#include <string.h>

/* A dangling pointer to a slot that has been used again keeps the new block, and so hides its leak.
 * Until this much has been freed nothing is used again, which covers most short runs whole. */
#define WITHHELD_BYTES (32 * MIB)

/* How far down the stack each path leaves the addresses of blocks. */
enum {
    QUICK_STACK_BYTES = 64,
    SITE_STACK_BYTES = 448,
    FREE_STACK_BYTES = 640,
    SLOW_STACK_BYTES = 1280
};

static _Atomic ptrdiff_t left_to_withhold; /* bytes; only a budget, which orders nothing */

static bool withholds(size_t size)
{
    if (LIKELY(left_to_withhold <= 0) || size > WITHHELD_BYTES)
        return false;
    left_to_withhold -= (ptrdiff_t)size;
    return true;
}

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
    if (!local->caches[size_class].count)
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
    if (size >= SMALL_LIMIT - 1 || (uint8_t)kind_and_allocator != BESOM_PLAIN ||
        alignment > GRANULE_BYTES || !local)
        return NULL;
    size_t size_class = size_class_of(FAMILY_PLAIN, size + 1);
    void *block = take_listed(local, size_class);
    struct label *label = block ? label_of_small((uintptr_t)block) : NULL;
    /* A slot can only be at hand once the slow path has given its span labels. */
    if (label)
        label_set(label, site, size_class_bytes[size_class] - size);
    return label ? block : NULL;
}

/* The pushed words are only copies, which call_with_spill does not restore. */
static ALWAYS_INLINE void *leave(void *block, uintptr_t spill, size_t used_bytes)
{
    memset((void *)spill, 0, SPILLED_WORDS * sizeof(uintptr_t));
    return scrub_and_return(block, used_bytes);
}

static void *allocate(const struct request *request)
{
    return labelled_allocate(request, 1, take_from_heap);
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

static void *enter_allocate(size_t size, uintptr_t kind_and_allocator, size_t alignment,
                            uintptr_t zeroed, uintptr_t spill)
{
    (void)zeroed;
    if (size >= BLOCK_BYTES_LIMIT || !sampling_passes_over(size))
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

/* A cache has no capacity until the slow path has opened it. */
static ALWAYS_INLINE bool give_quickly(void *pointer, size_t size_class, struct label *label)
{
    struct thread_heap *local = thread_own_heap();
    struct free_cache *cache = local ? &local->caches[size_class] : NULL;
    if (!cache || cache->count >= cache->capacity || left_to_withhold > 0)
        return false;
    label->slack = 0;
    cache_push(cache, pointer);
    return true;
}

static bool release(const struct block *block)
{
    labelled_release(block);
    return !options.ignore_free && withholds(range_size(block->range));
}

/* The end of the freed slot is the start of the next, whose leak a stale copy would hide. */
static NOINLINE void free_and_scrub(void *pointer)
{
    bool is_held_off = final_snapshot_hold_off();
    free_with_care(pointer);
    program_signals_deliver_if(is_held_off);
    scrub_and_return(NULL, FREE_STACK_BYTES);
}

static void enter_free(void *pointer, uintptr_t caller)
{
    size_t size_class = ordinary_class_of(pointer);
    struct label *label = ordinary_label_of(pointer, size_class);
    /* Just after it has unmapped a library, and before it lets another be loaded. */
    if (UNLIKELY(range_contains(backtrace_loader, caller)))
        sites_note_unloading();
    else if (label && give_quickly(pointer, size_class, label))
        return;
    free_and_scrub(pointer);
}

static bool resize(struct block *block, const struct request *request)
{
    size_t old_size = labelled_usable_size(block);
    size_t growth = size_excess(request->size + 1, range_size(block->range));
    if (block->large && growth && request->size < BLOCK_BYTES_LIMIT && label_read(block).slack) {
        schedule_poll(growth, 0);
        if (!large_resize(block->large, request->size))
            return false;
        schedule_count(growth);
        block->range = large_range(block->large);
    }
    return labelled_resize(block, request, 1, old_size);
}

/* NULL unless an ordinary block outgrows its slot, and the thread has a larger one at hand. */
static ALWAYS_INLINE void *grow_quickly(void *pointer, size_t size, uint32_t site)
{
    size_t size_class = ordinary_class_of(pointer);
    struct label *label = ordinary_label_of(pointer, size_class);
    size_t slot_size = size_class_bytes[size_class];
    void *moved =
        label && size >= slot_size ? take_quickly(size, BESOM_PLAIN, GRANULE_BYTES, site) : NULL;
    if (!moved)
        return NULL;
    memcpy(moved, pointer, slot_size - label->slack);
    if (!give_quickly(pointer, size_class, label))
        free_slowly(pointer);
    return moved;
}

static void *enter_reallocate(uintptr_t pointer, size_t size, uintptr_t allocator, uintptr_t unused,
                              uintptr_t spill)
{
    (void)unused;
    uint32_t site = size < BLOCK_BYTES_LIMIT && sampling_passes_over(size)
                        ? 0
                        : labelled_site((enum snapshot_allocator)allocator, size, spill);
    void *moved = grow_quickly((void *)pointer, size, site);
    if (moved)
        return leave(moved, spill, SITE_STACK_BYTES);
    bool is_held_off = final_snapshot_hold_off();
    moved = reallocate_block((void *)pointer, size, (enum snapshot_allocator)allocator, site);
    program_signals_deliver_if(is_held_off);
    return leave(moved, spill, SLOW_STACK_BYTES);
}

static const struct observer recorder = {
    enter_allocate,       enter_reallocate,        enter_free, allocate, resize, release,
    labelled_usable_size, final_snapshot_hold_off, true
};

void recording_observe(void)
{
    observer = &recorder;
    command_pipe_init();
    collection_hooks.inspect = reclaimed_count;
    heap.clear_recycled = true;
    /* Counting leaks takes a pass over the whole heap. */
    options.young = false;
    left_to_withhold = options.sample ? 0 : WITHHELD_BYTES;
}

bool recording_is_on(void)
{
    return observer == &recorder;
}
