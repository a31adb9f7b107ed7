#include "runtime/allocate.h"

#include "base/options.h"
#include "collect/dirty.h"
#include "heap/cards.h"
#include "heap/large.h"
#include "os/region.h"
#include "runtime/collector.h"
#include "runtime/observed.h"
#include "runtime/process.h"

#include <errno.h>
#include <string.h>

/* The most that a thread claims at a time. */
#define CLAIM_BYTES (32 * KIB)

static void *take_small(struct thread_heap *local, enum besom_kind kind, unsigned size_class,
                        bool zeroed)
{
    if (kind != BESOM_PLAIN || local->caches[size_class].count == 0)
        return thread_heap_take(local, kind, size_class);
    void *block = cache_pop(&local->caches[size_class]);
    return zeroed ? memset(block, 0, size_class_bytes[size_class]) : block;
}

static void refill(struct thread_heap *local, enum besom_kind kind, unsigned size_class)
{
    const struct claim *claim = &local->claims[kind][size_class];
    size_t previous_span = claim->span;
    size_t bytes =
        thread_heap_refill(local, kind, size_class, options.stress ? options.stress : CLAIM_BYTES);
    collector_count(bytes);
    if (kind == BESOM_PLAIN && bytes >= PAGE_BYTES && claim->span != previous_span)
        dirty_expect_writes(claim->span);
}

static void *allocate_small(enum besom_kind kind, unsigned size_class, bool zeroed)
{
    void *block = take_small(thread_fast_heap(), kind, size_class, zeroed);
    if (block)
        return block;
    collector_poll(CLAIM_BYTES);
    struct thread_heap *local = thread_enter();
    if (!local)
        return NULL;
    block = take_small(local, kind, size_class, zeroed);
    if (!block) {
        refill(local, kind, size_class);
        block = thread_heap_take(local, kind, size_class);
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

static void *try_to_allocate(size_t size, enum besom_kind kind, size_t alignment, bool zeroed)
{
    if (kind == BESOM_TRACKED && !cards_install())
        return NULL;
    if (UNLIKELY(process.observed))
        return observed_allocate(size, kind, alignment, zeroed);
    unsigned size_class = size_class_aligned(size, alignment);
    return size_class ? allocate_small(kind, size_class, zeroed)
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

static void *allocate(size_t size, enum besom_kind kind, size_t alignment, bool zeroed)
{
    process_start();
    void *block = NULL;
    if (LIKELY(size < BLOCK_BYTES_LIMIT && alignment < BLOCK_BYTES_LIMIT)) {
        block = try_to_allocate(size, kind, alignment, zeroed);
        if (UNLIKELY(!block)) {
            make_room();
            block = try_to_allocate(size, kind, alignment, zeroed);
        }
    }
    if (UNLIKELY(!block))
        errno = ENOMEM;
    return block;
}

void *allocate_after_spill(size_t size, uintptr_t kind_and_allocator, size_t alignment,
                           uintptr_t zeroed, uintptr_t spill)
{
    entry_spill = spill;
    void *block = allocate(size, (enum besom_kind)(uint8_t)kind_and_allocator, alignment, zeroed);
    entry_spill = 0;
    return block;
}
