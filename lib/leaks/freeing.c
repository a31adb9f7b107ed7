#include "leaks/freeing.h"

#include "alloc/allocate.h"
#include "alloc/free.h"
#include "base/options.h"
#include "collect/collection.h"
#include "glibc/glibc.h"
#include "leaks/backtrace.h"
#include "leaks/final_snapshot.h"
#include "leaks/heap_check.h"
#include "leaks/heap_errors.h"
#include "leaks/labelled.h"
#include "leaks/leaving.h"
#include "leaks/misuse.h"
#include "leaks/quarantine.h"
#include "leaks/sites.h"
#include "weak/annotations.h"
#include "world/program_signals.h"

#include <errno.h>

/* These are set once, at start-up. */
static bool has_quarantine;
static bool has_early_blocks; /* from before the options could be read, and so without labels */

/* What a freed block points to must not stay alive through the quarantine. Without collections its
 * contents stay, so that a program that reads them goes on as it would have. */
static bool clears;

/* The block that this thread's realloc may free, complemented so that this is no root. */
static THREAD_LOCAL struct move {
    uintptr_t block;
    uint32_t site;
} moving;

void freeing_init(void)
{
    has_early_blocks = heap.in_use;
    clears = options.reclaim;
    has_quarantine = !options.ignore_free && (heap_check_is_on || !options.sample) &&
                     quarantine_create(!options.reclaim);
    if (heap_check_is_on && !has_quarantine && !options.ignore_free)
        message_print("there is no memory to check writes to freed blocks");
    if (has_quarantine && !heap_check_is_on && !clears)
        collection_hooks.prepare = quarantine_forget;
}

/* A cache has no capacity until the slow path has opened it. */
static ALWAYS_INLINE struct free_cache *cache_with_room(size_t size_class)
{
    struct thread_heap *local = thread_own_heap();
    struct free_cache *cache = local ? &local->caches[size_class] : NULL;
    return cache && cache_has_room(cache) ? cache : NULL;
}

/* Returns the slack that the label had. Of two threads that free one block, only one gets it. */
static ALWAYS_INLINE uint32_t take_label(struct label *label)
{
    if (!glibc_is_single_threaded())
        return __atomic_exchange_n(&label->slack, 0, __ATOMIC_ACQ_REL);
    uint32_t slack = label->slack;
    label->slack = 0;
    compiler_fence();
    return slack;
}

/* For a block that has left the quarantine. */
static NOINLINE void give_back(void *pointer)
{
    struct block block;
    if (heap_check_is_on && block_find((uintptr_t)pointer, &block))
        heap_check_freed(&block);
    free_with_care(pointer);
}

/* The collector may call a procedure on a block with a shape, and keeps links beside others. */
static bool may_wait(const struct block *block)
{
    return has_quarantine && !block->shape && !(block->flags & ~(FLAG_ANNOTATED | FLAG_MOVED));
}

static void put_in_quarantine(const struct block *block)
{
    size_t size = range_size(block->range);
    if (block->flags & FLAG_ANNOTATED)
        annotations_forget(block->range.start);
    if (heap_check_is_on)
        heap_check_fill_freed(block);
    else if (clears || size > QUARANTINE_RESIDENT_BYTES_MOST)
        labelled_erase(block->range.start, size);
    if (block->large) {
        quarantine_add_large(block, give_back);
        return;
    }
    void *oldest = quarantine_add_small((void *)block->range.start,
                                        heap.spans[span_number_at(block->range.start)].size_class);
    if (oldest)
        give_back(oldest);
}

static struct label *label_at(const void *pointer, struct block *block)
{
    bool is_start =
        block_find((uintptr_t)pointer, block) && block->range.start == (uintptr_t)pointer;
    return is_start ? label_of(block) : NULL;
}

static bool is_early(const void *pointer)
{
    struct block block;
    return has_early_blocks && block_find((uintptr_t)pointer, &block) &&
           block.range.start == (uintptr_t)pointer && *block.state & STATES_ALLOCATED &&
           !label_was_freed(&block);
}

/* False if the program does not hold such a block. */
static bool free_labelled(void *pointer, uint32_t site)
{
    struct block block;
    struct label *label = label_at(pointer, &block);
    struct label had = { label ? label->site : 0, label ? take_label(label) : 0 };
    if (!had.slack)
        return false;
    *label_of_last_free(&block) = (struct label){ site, had.slack };
    if (heap_check_is_on)
        heap_check_guard(&block, had, site);
    if (may_wait(&block))
        put_in_quarantine(&block);
    else
        free_with_care(pointer);
    return true;
}

static void free_any(void *pointer, uint32_t site)
{
    if (!options.ignore_free && free_labelled(pointer, site))
        return;
    if (options.ignore_free || is_early(pointer)) {
        free_with_care(pointer);
        return;
    }
    struct snapshot_heap_error error = misuse_describe_bad_free((uintptr_t)pointer);
    error.stack = site;
    heap_errors_add(error);
}

static void give_back_spare(void *pointer, uint32_t unused)
{
    (void)unused;
    if (has_quarantine)
        give_back(pointer);
    else
        free_with_care(pointer);
}

static NOINLINE void take_slow_path(void (*path)(void *pointer, uint32_t site), void *pointer,
                                    uint32_t site)
{
    bool is_held_off = final_snapshot_hold_off();
    path(pointer, site);
    program_signals_deliver_if(is_held_off);
    misuse_tell();
}

/* Returns the block that can now be used again, or NULL. */
static ALWAYS_INLINE char *pass_through_quarantine(char *block, size_t size_class)
{
    if (!has_quarantine)
        return block;
    if (heap_check_is_on)
        pattern_fill(block, size_class_bytes[size_class]);
    else if (clears)
        memset(block, 0, size_class_bytes[size_class]);
    return quarantine_add_small(block, size_class);
}

static ALWAYS_INLINE bool cache_quickly(char *block, size_t size_class)
{
    struct free_cache *cache = cache_with_room(size_class);
    if (!cache || ordinary_class_of(block) != size_class ||
        (heap_check_is_on && !pattern_is_whole(block, size_class_bytes[size_class])))
        return false;
    cache_push(cache, block);
    return true;
}

/* False, having done nothing, unless the block is small, plain and sound. */
static ALWAYS_INLINE bool unlabel_quickly(char *block, size_t size_class, uint32_t site)
{
    struct label *label = size_class ? label_of_small((uintptr_t)block) : NULL;
    uint32_t slack = label && !options.ignore_free ? LOAD_RELAXED(label->slack) : 0;
    if (!slack ||
        (heap_check_is_on && !guard_is_whole(block, size_class_bytes[size_class], slack)) ||
        !take_label(label))
        return false;
    label[SPAN_LABEL_COUNT] = (struct label){ site, slack };
    return true;
}

NOINLINE size_t freeing_free(void *pointer, uint32_t site)
{
    size_t size_class = ordinary_class_of(pointer);
    if (!unlabel_quickly(pointer, size_class, site)) {
        take_slow_path(free_any, pointer, site);
        return SLOW_STACK_BYTES;
    }
    char *spare = pass_through_quarantine(pointer, size_class);
    if (!spare || cache_quickly(spare, size_class))
        return SITE_STACK_BYTES;
    take_slow_path(give_back_spare, spare, 0);
    return SLOW_STACK_BYTES;
}

/* False, after an error, unless the block is the program's. The stack comes last, because finding
 * it may allocate, and so take the slot. */
static NOINLINE bool is_held(const void *pointer, enum snapshot_allocator allocator,
                             uintptr_t spill)
{
    struct block block;
    const struct label *label = label_at(pointer, &block);
    if (options.ignore_free || (label && label->slack) || is_early(pointer))
        return true;
    struct snapshot_heap_error error = misuse_describe_bad_free((uintptr_t)pointer);
    error.stack = backtrace_site(allocator, spill);
    heap_errors_add(error);
    misuse_tell();
    return false;
}

static NOINLINE bool was_sampled(const void *pointer)
{
    struct block block;
    const struct label *label = label_at(pointer, &block);
    return label && label->site;
}

/* A block that was not sampled has no stack of its allocation to go with this one. */
static ALWAYS_INLINE uint32_t site_of_free(uintptr_t pointer, uintptr_t spill)
{
    if (moving.block && moving.block == ~pointer)
        return moving.site;
    if (options.ignore_free || (options.sample && !was_sampled((void *)pointer)))
        return 0;
    return backtrace_site(ALLOCATOR_FREE, spill);
}

/* The end of the freed slot is the start of the next, whose leak a stale copy would hide. */
static void *free_after_spill(uintptr_t pointer, uintptr_t second, uintptr_t third,
                              uintptr_t fourth, uintptr_t spill)
{
    (void)second, (void)third, (void)fourth;
    if ((options.sample || !has_quarantine) && !is_held((void *)pointer, ALLOCATOR_FREE, spill))
        return leave(NULL, spill, SLOW_STACK_BYTES);
    return leave(NULL, spill, freeing_free((void *)pointer, site_of_free(pointer, spill)));
}

/* While stacks are sampled, nearly every free ends here. */
static ALWAYS_INLINE bool free_unsampled(void *pointer)
{
    size_t size_class = has_quarantine || heap_check_is_on ? 0 : ordinary_class_of(pointer);
    struct label *label = size_class ? label_of_small((uintptr_t)pointer) : NULL;
    struct free_cache *cache =
        label && label->slack && !label->site ? cache_with_room(size_class) : NULL;
    if (!cache)
        return false;
    label_forget(label);
    cache_push(cache, pointer);
    return true;
}

void freeing_enter(void *pointer, uintptr_t caller)
{
    /* Just after it has unmapped a library, and before it lets another be loaded. */
    if (UNLIKELY(range_contains(backtrace_loader, caller)))
        sites_note_unloading();
    else if (free_unsampled(pointer))
        return;
    call_with_spill((uintptr_t)pointer, 0, 0, 0, free_after_spill);
}

/* Only a block whose free is ignored still has its label here. */
bool freeing_release(const struct block *block)
{
    if (heap_check_is_on)
        heap_check_guard(block, label_read(block), 0);
    labelled_release(block);
    return false;
}

void *freeing_reallocate(void *pointer, size_t size, enum snapshot_allocator allocator,
                         uint32_t site, uintptr_t spill)
{
    if (!is_held(pointer, allocator, spill)) {
        errno = ENOMEM;
        return NULL;
    }
    bool is_held_off = final_snapshot_hold_off();
    moving = (struct move){ ~(uintptr_t)pointer, site };
    void *moved = reallocate_block(pointer, size, allocator, site);
    moving.block = 0;
    program_signals_deliver_if(is_held_off);
    misuse_tell();
    return moved;
}

bool freeing_check_heap(void)
{
    if (!heap_check_is_on)
        return true;
    bool has_memory = heap_check_all_guards();
    quarantine_visit(heap_check_freed);
    return has_memory;
}
