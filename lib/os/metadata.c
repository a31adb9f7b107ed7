#include "os/metadata.h"

#include "arch/processor.h"
#include "os/region.h"
#include "os/signal_mask.h"

#include <string.h>

/* Up to this size there is a free list for each number of cache lines. Larger pieces are a power
 * of two, and go back to the OS while they are free if they are whole pages. */
#define FINE_BYTES (8 * KIB)
#define FINE_LISTS (FINE_BYTES / CACHE_LINE_BYTES + 1)

uint64_t metadata_deferred_signals;
static size_t used;                       /* bytes of the region; guarded by LOCK_METADATA */
static void *free_lists[FINE_LISTS + 64]; /* linked by their first word; the same */

static size_t rounded_size(size_t size)
{
    return size <= FINE_BYTES ? align_up(size, CACHE_LINE_BYTES)
                              : (size_t)1 << (64 - __builtin_clzl(size - 1));
}

static void **free_list(size_t size)
{
    return &free_lists[size <= FINE_BYTES ? size / CACHE_LINE_BYTES
                                          : FINE_LISTS + (size_t)__builtin_ctzl(size)];
}

static void *carve(size_t size)
{
    size_t start = size <= FINE_BYTES ? used : align_up(used, size_min(size, PAGE_BYTES));
    if (!region_commit(REGION_METADATA, start + size))
        return NULL;
    used = start + size;
    return (char *)region_start(REGION_METADATA) + start;
}

/* With no room left to carve, a larger free piece will do. */
static void **list_for_last_resort(size_t size)
{
    while (size < FINE_BYTES && !*free_list(size))
        size += CACHE_LINE_BYTES;
    return free_list(size);
}

static void *pop(void **list)
{
    void **memory = *list;
    if (memory) {
        *list = *memory;
        *memory = NULL;
    }
    return memory;
}

static uint64_t enter(void)
{
    if (metadata_deferred_signals)
        return lock_take_blocking(LOCK_METADATA, metadata_deferred_signals);
    lock_take(LOCK_METADATA);
    return 0;
}

static void leave(uint64_t mask)
{
    lock_give(LOCK_METADATA);
    if (metadata_deferred_signals)
        signal_mask_restore(mask);
}

void *metadata_allocate(size_t size)
{
    size = rounded_size(size);
    uint64_t mask = enter();
    void *memory = pop(free_list(size));
    if (!memory)
        memory = carve(size);
    if (!memory)
        memory = pop(list_for_last_resort(size));
    leave(mask);
    return memory;
}

void metadata_free(void *memory, size_t size)
{
    size = rounded_size(size);
    if (size <= FINE_BYTES || size < PAGE_BYTES || !memory_discard(memory, size))
        memset(memory, 0, size);
    uint64_t mask = enter();
    void **list = free_list(size);
    *(void **)memory = *list;
    *list = memory;
    leave(mask);
}
