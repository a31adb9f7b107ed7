#include "alloc/allocate.h"

#include "base/options.h"
#include "collect/schedule.h"
#include "dirty/cards.h"
#include "dirty/lifting.h"
#include "heap/large.h"
#include "leaks/labelled.h"
#include "leaks/recording.h"
#include "os/region.h"
#include "process/process.h"

#include <errno.h>
#include <string.h>

/* The most that a thread claims at a time. */
#define CLAIM_BYTES (32 * KIB)

static void *take_small(struct thread_heap *local, unsigned size_class, bool zeroed)
{
    if (size_class >= PLAIN_CLASS_COUNT || local->caches[size_class].count == 0)
        return thread_heap_take(local, size_class);
    void *block = cache_pop(&local->caches[size_class]);
    return zeroed ? memset(block, 0, size_class_bytes[size_class]) : block;
}

static void refill(struct thread_heap *local, unsigned size_class)
{
    const struct claim *claim = &local->claims[size_class];
    size_t previous_span = claim->span;
    size_t bytes =
        thread_heap_refill(local, size_class, options.stress ? options.stress : CLAIM_BYTES);
    collector_count(bytes);
    if (size_class < PLAIN_CLASS_COUNT && bytes >= PAGE_BYTES && claim->span != previous_span)
        protection_expect_writes(claim->span);
}

static void *allocate_small(unsigned size_class, bool zeroed)
{
    void *block = thread_own_heap() ? take_small(thread_own_heap(), size_class, zeroed) : NULL;
    if (block)
        return block;
    collector_poll(CLAIM_BYTES);
    struct thread_heap *local = thread_enter();
    if (!local)
        return NULL;
    block = take_small(local, size_class, zeroed);
    if (!block) {
        refill(local, size_class);
        block = thread_heap_take(local, size_class);
    }
    thread_leave(local);
    collector_trim(0);
    return block;
}

static void *allocate_large(size_t size, enum besom_kind kind, size_t alignment, bool zeroed)
{
    collector_poll(size);
    void *block = large_allocate(kind, size, alignment, zeroed);
    collector_count(size);
    collector_trim(size);
    return block;
}

static void *try_to_allocate(size_t size, enum family family, size_t alignment, bool zeroed)
{
    enum besom_kind kind = family_kind(family);
    if (kind == BESOM_TRACKED && !cards_install())
        return NULL;
    if (UNLIKELY(process.observed && !process.records))
        return observed_allocate(size, family, alignment);
    unsigned size_class = size_class_aligned(family, size, alignment);
    return size_class ? allocate_small(size_class, zeroed)
                      : allocate_large(size, kind, alignment, zeroed);
}

/* Idle memory may be of the wrong shape, and under a limit it takes up room. */
static void make_room(void)
{
    if (thread_own_heap())
        thread_heap_flush(thread_own_heap());
    collector_collect(false);
    heap_release(SIZE_MAX);
}

static void *allocate(size_t size, enum family family, size_t alignment, bool zeroed)
{
    void *block = NULL;
    if (LIKELY(size < BLOCK_BYTES_LIMIT && alignment < BLOCK_BYTES_LIMIT)) {
        block = try_to_allocate(size, family, alignment, zeroed);
        if (UNLIKELY(!block)) {
            make_room();
            block = try_to_allocate(size, family, alignment, zeroed);
        }
    }
    if (UNLIKELY(!block))
        errno = ENOMEM;
    return block;
}

void *allocate_labelled(size_t size, enum family family, size_t alignment, bool zeroed,
                        uint32_t site, uintptr_t spill)
{
    process_start();
    entry_spill = spill;
    void *block =
        allocate(size_min(size, BLOCK_BYTES_LIMIT) + observed_padding(), family, alignment, true);
    entry_spill = 0;
    if (!block || observed_label(block, size, site, zeroed))
        return block;
    /* The rest of a span that has no labels must not stay at hand. */
    if (thread_own_heap())
        thread_heap_flush(thread_own_heap());
    errno = ENOMEM;
    return NULL;
}

static NOINLINE void *allocate_unrecorded(size_t size, uintptr_t kind_and_allocator,
                                          size_t alignment, bool zeroed, uintptr_t spill)
{
    enum besom_kind kind = (enum besom_kind)(uint8_t)kind_and_allocator;
    enum snapshot_allocator allocator =
        (enum snapshot_allocator)(kind_and_allocator >> ALLOCATOR_SHIFT);
    process_start();
    if (UNLIKELY(process.observed)) {
        uint32_t site = observed_site(allocator, size, spill);
        return allocate_labelled(size, observed_family(allocator, kind), alignment, zeroed, site,
                                 spill);
    }
    entry_spill = spill;
    void *block = allocate(size, family_for(allocator, kind), alignment, zeroed);
    entry_spill = 0;
    if (UNLIKELY(thread_perturbation) && block && !zeroed)
        memset(block, ~thread_perturbation, size);
    return block;
}

void *allocate_after_spill(size_t size, uintptr_t kind_and_allocator, size_t alignment,
                           uintptr_t zeroed, uintptr_t spill)
{
    if (UNLIKELY(process.records))
        return recording_allocate(size, kind_and_allocator, alignment, spill);
    return allocate_unrecorded(size, kind_and_allocator, alignment, zeroed, spill);
}
