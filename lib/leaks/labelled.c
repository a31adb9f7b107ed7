#include "leaks/labelled.h"

#include "collect/schedule.h"
#include "leaks/backtrace.h"
#include "leaks/heap_check.h"
#include "leaks/sampling.h"
#include "os/region.h"

#include <errno.h>
#include <string.h>
#include <valgrind/memcheck.h>

/* A longer stretch may never have been touched. */
#define WRITTEN_OVER_BYTES_MOST MIB

/* More than a label could count. */
#define SLACK_BYTES_LIMIT (2 * GIB)

uint32_t labelled_site(enum snapshot_allocator allocator, size_t size, uintptr_t spill)
{
    bool is_wanted = size < BLOCK_BYTES_LIMIT && (backtrace_is_busy || sampling_takes(size));
    return is_wanted ? backtrace_site(allocator, spill) : 0;
}

static void *clear_slot(char *block, unsigned size_class)
{
    if (!block)
        return NULL;
    /* Stopping short of the end keeps the next block's address out of the registers. */
    size_t short_of_end = size_class_bytes[size_class % SHAPE_CLASS_STEP] - sizeof(uintptr_t);
    *(uintptr_t *)(block + short_of_end) = 0;
    return memset(block, 0, short_of_end);
}

void *labelled_take_alone(const struct request *request, void *(*take_slot)(unsigned size_class))
{
    unsigned size_class = size_class_aligned(request->family, request->size, request->alignment);
    size_t slot_size = size_class ? size_class_bytes[size_class % SHAPE_CLASS_STEP]
                                  : large_run_size(request->size);
    schedule_poll(slot_size, request->spill);
    schedule_count(slot_size);
    VALGRIND_DISABLE_ERROR_REPORTING;
    void *block = size_class
                      ? clear_slot(take_slot(size_class), size_class)
                      : large_allocate(request->family, request->size, request->alignment, true);
    VALGRIND_ENABLE_ERROR_REPORTING;
    return block;
}

static bool attach_label(void *pointer, const struct request *request)
{
    struct block block;
    struct label *label = block_find((uintptr_t)pointer, &block) ? label_create(&block) : NULL;
    if (!label)
        return false;
    if (heap_check_is_on)
        guard_lay(pointer, request->size, range_size(block.range) - request->size);
    label_set(label, request->site, range_size(block.range) - request->size);
    VALGRIND_MAKE_MEM_NOACCESS(pointer, range_size(block.range));
    VALGRIND_MALLOCLIKE_BLOCK(pointer, request->size, 0, request->zeroed);
    return true;
}

void *labelled_allocate(const struct request *request, size_t padding, block_source *take)
{
    struct request padded = *request;
    padded.size = size_min(request->size, BLOCK_BYTES_LIMIT) + padding;
    padded.zeroed = true;
    if (padding && request->family == FAMILY_MALLOC)
        padded.family = FAMILY_PLAIN;
    void *block = allocate_block(&padded, take);
    if (!block || attach_label(block, request))
        return block;
    /* The rest of a span that has no labels must not stay at hand. */
    if (thread_own_heap())
        thread_heap_flush(thread_own_heap());
    errno = ENOMEM;
    return NULL;
}

void labelled_erase(uintptr_t start, size_t size)
{
    uintptr_t end = start + size;
    struct range pages = { align_up(start, PAGE_BYTES), align_down(end, PAGE_BYTES) };
    if (size <= WRITTEN_OVER_BYTES_MOST ||
        !memory_discard((void *)pages.start, range_size(pages))) {
        memset((void *)start, 0, size);
        return;
    }
    memset((void *)start, 0, pages.start - start);
    memset((void *)pages.end, 0, end - pages.end);
}

/* What a block has given up is erased, since it may grow over it again. */
bool labelled_resize(struct block *block, const struct request *request, size_t padding,
                     size_t old_size)
{
    size_t size = request->size;
    size_t slot_size = range_size(block->range);
    if (RUNNING_ON_VALGRIND || block->flags & FLAG_GUARDED || !label_read(block).slack ||
        size > block_capacity(block) || size + padding > slot_size ||
        slot_size - size >= SLACK_BYTES_LIMIT ||
        (size < slot_size / 2 && slot_size > 4 * (size_t)GRANULE_BYTES))
        return false;
    labelled_erase(block->range.start + size, size_excess(old_size, size));
    label_set(label_of(block), request->site, slot_size - size);
    return true;
}

void labelled_release(const struct block *block)
{
    label_remove(block);
    VALGRIND_FREELIKE_BLOCK(block->range.start, 0);
}

size_t labelled_usable_size(const struct block *block)
{
    return labelled_size(block, label_read(block));
}
