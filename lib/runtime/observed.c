#include "runtime/observed.h"

#include "base/options.h"
#include "heap/central.h"
#include "observe/audit.h"
#include "runtime/allocate.h"
#include "runtime/collector.h"
#include "runtime/free.h"
#include "runtime/process.h"

#include <string.h>
#include <valgrind/memcheck.h>

static void audit_if_due(void)
{
    if (options.audit[0] && audit_is_due())
        collector_audit();
}

static void *take_small(enum besom_kind kind, unsigned size_class)
{
    void *block = central_take_one(kind, size_class);
    /* Stopping short of the end keeps the next block's address out of the registers. */
    return block ? memset(block, 0, size_class_bytes[size_class] - sizeof(size_t)) : NULL;
}

void *observed_allocate(size_t size, enum besom_kind kind, size_t alignment, bool zeroed)
{
    size_t padded = size + OBSERVED_PADDING_BYTES;
    unsigned size_class = size_class_aligned(padded, alignment);
    size_t slot_size = size_class ? size_class_bytes[size_class] : large_run_size(padded);
    audit_if_due();
    collector_poll(slot_size);
    collector_count(slot_size);
    VALGRIND_DISABLE_ERROR_REPORTING;
    void *block =
        size_class ? take_small(kind, size_class) : large_allocate(kind, padded, alignment, true);
    if (block)
        *observed_size_word((uintptr_t)block, slot_size) = size;
    VALGRIND_ENABLE_ERROR_REPORTING;
    if (block) {
        VALGRIND_MAKE_MEM_NOACCESS(block, slot_size);
        VALGRIND_MALLOCLIKE_BLOCK(block, size, 0, zeroed);
    }
    return block;
}

void *observed_reallocate(void *pointer, size_t size, enum snapshot_allocator allocator)
{
    (void)allocator;
    process_start();
    struct block block = block_or_abort(pointer, "realloc");
    void *moved = allocate_slowly(size, block.kind, GRANULE_BYTES, block.kind == BESOM_TRACKED);
    if (moved) {
        besom_copy(moved, pointer, size_min(size, observed_usable_size(&block)));
        free_slowly(pointer);
    }
    return moved;
}

void observed_free(const struct block *block)
{
    if (LOAD_RELAXED(*block->state) == STATE_CONDEMNED) {
        uint64_t mask = collector_enter();
        if (*block->state == STATE_CONDEMNED)
            audit_note_free(block);
        collector_leave(mask);
    }
    entry_spill = 0;
    audit_if_due();
    VALGRIND_FREELIKE_BLOCK(block->range.start, 0);
}

size_t observed_usable_size(const struct block *block)
{
    VALGRIND_DISABLE_ERROR_REPORTING;
    size_t size = *observed_size_word(block->range.start, range_size(block->range));
    VALGRIND_ENABLE_ERROR_REPORTING;
    /* The program may have overrun the block. */
    return size_min(size, range_size(block->range) - OBSERVED_PADDING_BYTES);
}
