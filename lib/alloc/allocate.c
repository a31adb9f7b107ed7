#include "alloc/allocate.h"

#include "base/options.h"
#include "collect/idle.h"
#include "collect/schedule.h"
#include "dirty/dirty.h"
#include "heap/large.h"
#include "heap/parking.h"
#include "os/readiness.h"
#include "os/region.h"
#include "os/sandbox.h"

#include <errno.h>
#include <string.h>

/* The most that a thread claims at a time. */
#define CLAIM_BYTES (32 * KIB)

const struct observer *observer;

static void *take_at_hand(struct thread_heap *local, unsigned size_class, bool zeroed)
{
    if (size_class >= PLAIN_CLASS_COUNT || !cache_has_block(&local->caches[size_class]))
        return thread_heap_take(local, size_class);
    void *block = cache_pop(&local->caches[size_class]);
    return zeroed ? memset(block, 0, size_class_bytes[size_class]) : block;
}

static void refill(struct thread_heap *local, unsigned size_class)
{
    uint32_t previous_span = thread_heap_claimed_span(local, size_class);
    size_t bytes =
        thread_heap_refill(local, size_class, options.stress ? options.stress : CLAIM_BYTES);
    schedule_count(bytes);
    uint32_t span = thread_heap_claimed_span(local, size_class);
    if (bytes >= PAGE_BYTES && span != previous_span && heap.spans[span].kind == BESOM_PLAIN)
        dirty_expect_writes(span);
}

static void *take_small(unsigned size_class, bool zeroed, uintptr_t spill)
{
    void *block = thread_own_heap() ? take_at_hand(thread_own_heap(), size_class, zeroed) : NULL;
    if (block)
        return block;
    schedule_poll(CLAIM_BYTES, spill);
    struct thread_heap *local = thread_enter();
    if (!local)
        return NULL;
    block = take_at_hand(local, size_class, zeroed);
    if (!block) {
        refill(local, size_class);
        block = thread_heap_take(local, size_class);
    }
    thread_leave(local);
    idle_trim(0);
    return block;
}

static void *take_large(const struct request *request)
{
    schedule_poll(request->size, request->spill);
    void *block =
        large_allocate(request->family, request->size, request->alignment, request->zeroed);
    schedule_count(request->size);
    idle_trim(request->size);
    return block;
}

void *take_from_heap(const struct request *request)
{
    unsigned size_class = size_class_aligned(request->family, request->size, request->alignment);
    void *block =
        size_class ? take_small(size_class, request->zeroed, request->spill) : take_large(request);
    if (UNLIKELY(thread_perturbation) && block && !request->zeroed)
        memset(block, ~thread_perturbation, request->size);
    return block;
}

/* Idle memory may be of the wrong shape, and under a limit it takes up room. */
static void make_room(uintptr_t spill)
{
    if (window_was_refused() && !window_is_tight() && sandbox_is_open() &&
        memory_is_strictly_charged())
        window_tighten();
    if (thread_own_heap())
        thread_heap_flush(thread_own_heap());
    parking_clear();
    schedule_collect(false, spill);
    heap_release(SIZE_MAX);
}

void *allocate_block(const struct request *request, block_source *take)
{
    bool is_possible = request->size < BLOCK_BYTES_LIMIT && request->alignment < BLOCK_BYTES_LIMIT;
    for (int attempt = 0; is_possible && attempt < 2; attempt++) {
        if (attempt)
            make_room(request->spill);
        void *block = family_kind(request->family) != BESOM_TRACKED || dirty_install_cards()
                          ? take(request)
                          : NULL;
        if (LIKELY(block))
            return block;
    }
    errno = ENOMEM;
    return NULL;
}

static NOINLINE void *enter_allocate(size_t size, uintptr_t kind_and_allocator, size_t alignment,
                                     bool zeroed, uintptr_t spill)
{
    struct request request = request_of(size, kind_and_allocator, alignment, zeroed, spill);
    return UNLIKELY(observer) ? observer->allocate(&request)
                              : allocate_block(&request, take_from_heap);
}

/* Both are jumps: an observer may have to erase all that lies below the spill. */
void *allocate_after_spill(size_t size, uintptr_t kind_and_allocator, size_t alignment,
                           uintptr_t zeroed, uintptr_t spill)
{
    process_start();
    if (UNLIKELY(observer) && observer->enter_allocate)
        return observer->enter_allocate(size, kind_and_allocator, alignment, zeroed, spill);
    return enter_allocate(size, kind_and_allocator, alignment, zeroed, spill);
}
