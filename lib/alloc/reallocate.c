#include "alloc/allocate.h"
#include "alloc/free.h"
#include "base/options.h"
#include "collect/idle.h"
#include "collect/schedule.h"
#include "dirty/dirty.h"
#include "os/readiness.h"
#include "os/region.h"

#include <errno.h>
#include <string.h>

/* From this size a block's pages move, not its bytes, so that the peak does not double. */
#define MOVED_BYTES_LEAST (4 * MIB)

static bool fits_well(size_t size, size_t usable)
{
    return size <= usable && (size >= usable / 2 || usable <= 4 * (size_t)GRANULE_BYTES);
}

static bool resize_in_place(const struct block *block, const struct request *request)
{
    size_t size = request->size;
    size_t usable = block_capacity(block);
    if (fits_well(size, usable))
        return true;
    /* Shrinking frees the block's tail at once. */
    bool may_shrink = size >= SMALL_LIMIT && !options.ignore_free;
    if (!block->large || (size < usable && !may_shrink))
        return false;
    schedule_poll(size_excess(size, usable), 0);
    if (!large_resize(block->large, size))
        return false;
    schedule_count(size_excess(size, usable));
    idle_trim(usable);
    return true;
}

/* A large block that has grown once will again. Its untouched pages cost nothing. */
static void *allocate_destination(const struct request *request, size_t usable)
{
    struct request ample = *request;
    ample.size = usable + usable / 4;
    void *block = NULL;
    if (usable >= SMALL_LIMIT && request->size > usable && request->size < ample.size &&
        !window_is_tight()) {
        int saved_errno = errno;
        block = allocate_block(&ample, take_from_heap);
        errno = saved_errno;
    }
    return block ? block : allocate_block(request, take_from_heap);
}

/* An observer that keeps sizes must see exactly the bytes that are kept, and no others. */
static void move_contents(uintptr_t to, const struct block *from, size_t size)
{
    struct range contents = { from->range.start, from->range.start + size };
    bool is_watched = observer && observer->usable_size;
    if (size >= MOVED_BYTES_LEAST && !(from->flags & FLAG_GUARDED) && !options.ignore_free &&
        !LOAD_RELAXED(heap.keeps_pages) && !is_watched) {
        large_move_pages(large_at(to), from->large, align_up(size, PAGE_BYTES));
        return;
    }
    if (size >= SMALL_LIMIT && !is_watched)
        memory_copy_sparsely(to, contents);
    else
        memcpy((void *)to, (const void *)contents.start, size);
    if (from->kind == BESOM_TRACKED)
        dirty_note_stores((struct range){ to, to + size });
}

static void *note_size(void *pointer, size_t size)
{
    if (range_contains(heap_large_area(), (uintptr_t)pointer))
        STORE_RELAXED(large_at((uintptr_t)pointer)->requested, size);
    return pointer;
}

/* Only these frames may hold the old block, so the request has no spill. */
NOINLINE void *reallocate_block(void *pointer, size_t size, enum snapshot_allocator allocator,
                                uint32_t site)
{
    process_start();
    struct block block = block_or_abort(pointer, "realloc");
    uintptr_t kind = block.shape ? kind_of_shape(block.shape) : block.kind;
    struct request request = request_of(size, kind | allocator << ALLOCATOR_SHIFT, GRANULE_BYTES,
                                        block.kind == BESOM_TRACKED, 0);
    request.site = site;
    size_t usable = block_usable_size(&block);
    if (observer ? observer->resize && observer->resize(&block, &request)
                 : resize_in_place(&block, &request))
        return note_size(pointer, size);
    void *moved = observer ? observer->allocate(&request) : allocate_destination(&request, usable);
    if (moved) {
        move_contents((uintptr_t)moved, &block, size_min(size, usable));
        free_block(pointer);
    }
    return note_size(moved, size);
}

void *reallocate(void *pointer, size_t size, enum snapshot_allocator allocator)
{
    size_t size_class = UNLIKELY(observer) ? 0 : ordinary_class_of(pointer);
    if (UNLIKELY(observer) && observer->enter_reallocate)
        return call_with_spill((uintptr_t)pointer, size, allocator, 0, observer->enter_reallocate);
    if (UNLIKELY(!size_class))
        return reallocate_block(pointer, size, allocator, 0);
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
