#include "alloc/free.h"

#include "base/message.h"
#include "base/options.h"
#include "collect/idle.h"
#include "os/readiness.h"
#include "os/region.h"
#include "weak/annotations.h"

#include <string.h>
#include <valgrind/valgrind.h>

enum {
    /* No word of it is a pointer, or even a valid address. */
    POISON_BYTE = 0xdb,
    /* The rest of a larger block may never have been touched. */
    POISONED_BYTES_MOST = 1 << 20,
};

static void on_reclaim(struct range block, uint8_t state)
{
    if (state != STATE_QUARANTINED)
        VALGRIND_FREELIKE_BLOCK(block.start, 0);
    if (options.stress && !RUNNING_ON_VALGRIND)
        memset((void *)block.start, POISON_BYTE, size_min(range_size(block), POISONED_BYTES_MOST));
}

void free_init(void)
{
    heap.on_reclaim = options.stress || RUNNING_ON_VALGRIND ? on_reclaim : NULL;
}

static void abort_if_freed_twice(const void *pointer)
{
    if (UNLIKELY(pointer))
        message_abort("double free of %p", pointer);
}

struct block block_or_abort(const void *pointer, const char *call)
{
    struct block block;
    uintptr_t address = (uintptr_t)pointer;
    bool found =
        block_find(address, &block) && LOAD_RELAXED(*block.state) & (STATES_ALLOCATED | STATE_HELD);
    if (LIKELY(found && block.range.start == address))
        return block;
    if (found)
        message_abort("invalid %s of %p, which is %zu bytes inside a block", call, pointer,
                      address - block.range.start);
    if (range_contains(heap_small_area(), address) || range_contains(heap_large_area(), address))
        message_abort("invalid or double %s of %p, which is not allocated", call, pointer);
    message_abort("invalid %s of %p, which is not in the heap", call, pointer);
}

size_t block_usable_size(const struct block *block)
{
    return UNLIKELY(observer) && observer->usable_size ? observer->usable_size(block)
                                                       : block_capacity(block);
}

static void free_small(const struct block *block, bool quarantines)
{
    void *pointer = (void *)block->range.start;
    /* If the guard pages cannot be restored, the sweep tries again. */
    if (quarantines || (block->flags & FLAG_GUARDED && !memory_renew(block->range))) {
        central_quarantine(block->range.start);
        return;
    }
    if (UNLIKELY(thread_perturbation) && !observer)
        memset(pointer, thread_perturbation, range_size(block->range));
    struct thread_heap *local = (!observer || observer->uses_caches) && block->kind == BESOM_PLAIN
                                    ? thread_ensure_heap()
                                    : NULL;
    abort_if_freed_twice(
        local ? thread_heap_cache(local, heap.spans[span_number_at(block->range.start)].size_class,
                                  pointer)
              : central_free_one(pointer));
}

/* The memory stays, but the program is done with the block's pins, weak references and
 * finalizer. */
static void ignore_free(uintptr_t address)
{
    struct block block;
    if (!(annotations_exist() || observer) || !block_find(address, &block))
        return;
    if (block.flags & FLAG_ANNOTATED)
        annotations_forget(address);
    if (observer && block.range.start == address)
        observer->release(&block);
}

NOINLINE void free_with_care(void *pointer)
{
    process_start();
    if (options.ignore_free) {
        ignore_free((uintptr_t)pointer);
        return;
    }
    struct block block = block_or_abort(pointer, "free");
    if (UNLIKELY(block.flags & FLAG_ANNOTATED))
        annotations_forget(block.range.start);
    bool quarantines = UNLIKELY(observer) && observer->release(&block);
    if (!block.large)
        free_small(&block, quarantines);
    else if (quarantines)
        large_quarantine(block.large);
    else {
        large_free(block.large);
        idle_note_large_free(range_size(block.range));
    }
    KEEP_IN_REGISTER(pointer);
    idle_trim(range_size(block.range));
}

/* An ordinary block has no pin, weak reference or finalizer for an ignored free to end. */
void free_slowly(void *pointer)
{
    if (UNLIKELY(observer) && observer->enter_free)
        observer->enter_free(pointer, (uintptr_t)__builtin_return_address(0));
    else if (!options.ignore_free || observer || !ordinary_class_of(pointer))
        free_with_care(pointer);
}
