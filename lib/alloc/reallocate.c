#include "alloc/allocate.h"
#include "alloc/free.h"
#include "base/options.h"
#include "collect/schedule.h"
#include "dirty/cards.h"
#include "leaks/labelled.h"
#include "os/region.h"
#include "process/process.h"

#include <errno.h>
#include <string.h>

/* From this size a block's pages move, not its bytes, so that the peak does not double. */
#define MOVED_BYTES_LEAST (4 * MIB)

static bool fits_well(size_t size, size_t usable)
{
    return size <= usable && (size >= usable / 2 || usable <= 4 * (size_t)GRANULE_BYTES);
}

static bool resize_in_place(const struct block *block, size_t size, size_t usable)
{
    if (fits_well(size, usable))
        return true;
    /* Shrinking frees the block's tail at once. */
    bool may_shrink = size >= SMALL_LIMIT && !options.ignore_free;
    if (!block->large || (size < usable && !may_shrink))
        return false;
    entry_spill = 0;
    collector_poll(size_excess(size, usable));
    if (!large_resize(block->large, size))
        return false;
    collector_count(size_excess(size, usable));
    collector_trim(usable);
    return true;
}

/* A large block that has grown once will again. Its untouched pages cost nothing. */
static void *allocate_destination(enum snapshot_allocator allocator, enum besom_kind kind,
                                  size_t size, size_t usable)
{
    bool is_growing = size > usable && usable >= SMALL_LIMIT && size - usable < usable / 4;
    void *block = NULL;
    if (is_growing && !window_is_tight()) {
        int saved_errno = errno;
        block = allocate_slowly_for(allocator, usable + usable / 4, kind, GRANULE_BYTES,
                                    kind == BESOM_TRACKED);
        errno = saved_errno;
    }
    return block ? block
                 : allocate_slowly_for(allocator, size, kind, GRANULE_BYTES, kind == BESOM_TRACKED);
}

static void move_contents(uintptr_t to, const struct block *from, size_t size)
{
    struct range contents = { from->range.start, from->range.start + size };
    if (size >= MOVED_BYTES_LEAST && !(from->flags & FLAG_GUARDED) && !options.ignore_free &&
        !LOAD_RELAXED(heap.keeps_pages)) {
        large_move_pages(large_at(to), from->large, align_up(size, PAGE_BYTES));
        return;
    }
    if (size >= SMALL_LIMIT)
        memory_copy_sparsely(to, contents);
    else
        memcpy((void *)to, (const void *)contents.start, size);
    if (from->kind == BESOM_TRACKED)
        cards_dirty((struct range){ to, to + size });
}

NOINLINE static void *reallocate_slowly(void *pointer, size_t size,
                                        enum snapshot_allocator allocator)
{
    process_start();
    struct block block = block_or_abort(pointer, "realloc");
    size_t usable = block_usable_size(&block);
    if (resize_in_place(&block, size, usable))
        return pointer;
    void *moved = allocate_destination(allocator, block.kind, size, usable);
    if (moved) {
        move_contents((uintptr_t)moved, &block, size_min(size, usable));
        free_block(pointer);
    }
    return moved;
}

void *reallocate(void *pointer, size_t size, enum snapshot_allocator allocator)
{
    if (UNLIKELY(process.observed))
        return observed_reallocate(pointer, size, allocator);
    size_t size_class = ordinary_class_of(pointer);
    if (UNLIKELY(!size_class))
        return reallocate_slowly(pointer, size, allocator);
    size_t usable = size_class_usable_bytes(size_class);
    if (fits_well(size, usable))
        return pointer;
    void *moved = allocator == ALLOCATOR_BESOM_ALLOC ? allocate_plain(ALLOCATOR_BESOM_ALLOC, size)
                                                     : allocate_plain(ALLOCATOR_REALLOC, size);
    if (LIKELY(moved)) {
        memcpy(moved, pointer, size_min(size, usable));
        free_block(pointer);
    }
    return moved;
}
