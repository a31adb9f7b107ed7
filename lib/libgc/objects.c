/* Calls on an object that exists. */
#include "heap/size_class.h"
#include "libgc/kinds.h"

#include <string.h>

enum { SIZE_MAP_LAST = 2048 };

/* A large atomic object may grow in place, and has nothing to clear or to pin again. */
static void *try_to_resize(void *block, const struct block_facts *old, size_t size)
{
    if (kind_of(old)->number != KIND_ATOMIC || kind_of(old)->needs_registration ||
        size_min(old->size, size) <= SMALL_LIMIT || GC_get_pages_executable())
        return NULL;
    struct errand_state state = errand_begin(ERRAND_ALLOCATION);
    void *resized =
        allocation_make_room(size_excess(size, old->size)) ? bridge.reallocate(block, size) : NULL;
    errand_end(state);
    if (resized && resized != block)
        statistics_note_free(old->size);
    return resized;
}

static void *move(void *block, const struct block_facts *old, size_t size)
{
    void *moved = kind_allocate(kind_of(old), size);
    if (moved) {
        memcpy(moved, block, size_min(size, old->size));
        GC_free(block);
    }
    return moved;
}

/* What lies past a scanned object's size is kept zero, ready for it to grow again. */
void *GC_realloc(void *block, size_t size)
{
    if (!block)
        return GC_malloc(size);
    if (!size) {
        GC_free(block);
        return NULL;
    }
    struct block_facts old = bridge.describe(block);
    if (size <= size_excess(old.size, allocation_spare_bytes()) &&
        (size >= old.size / 2 || old.size == GRANULE_BYTES)) {
        if (!kind_is_atomic(kind_of(&old)))
            memset((char *)block + size, 0, old.size - size);
        return block;
    }
    void *resized = try_to_resize(block, &old, size);
    return resized ? resized : move(block, &old, size);
}

/* A marker may overlook that an object is freed, and its procedure must then find it cleared. */
void GC_free(void *block)
{
    if (!block)
        return;
    if (UNLIKELY(events_program_is_involved())) {
        struct block_facts facts = bridge.describe(block);
        if (facts.shape && facts.shape->procedure && facts.start == (uintptr_t)block) {
            bool entered = allocation_lock_insist();
            memset(block, 0, facts.size);
            allocation_lock_leave(entered);
        }
    }
    struct block_facts freed = bridge.free(block);
    statistics_note_free(freed.size);
    if (UNLIKELY(freed.shape && kind_is_uncollectable(kind_of(&freed))))
        __atomic_fetch_sub(&GC_non_gc_bytes, freed.size, __ATOMIC_RELAXED);
}

void *GC_base(void *address)
{
    return events_are_in_pause() ? (void *)bridge.start_of(address) : besom_base(address);
}

int GC_is_heap_ptr(const void *address)
{
    return GC_size(address) != 0;
}

size_t GC_size(const void *block)
{
    return bridge.describe(block).size;
}

int GC_get_kind_and_size(const void *block, size_t *size)
{
    struct block_facts facts = bridge.describe(block);
    if (size)
        *size = facts.size;
    return kind_of(&facts)->number;
}

size_t GC_get_size_map_at(int size)
{
    start_if_needed();
    return (unsigned)size > SIZE_MAP_LAST
               ? SIZE_MAX
               : bridge.slot_size((size_t)size +
                                  (size < SPARE_BYTE_FROM ? allocation_spare_bytes() : 0));
}
