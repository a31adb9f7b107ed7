#include "leaks/labelled.h"

#include "alloc/allocate.h"
#include "alloc/free.h"
#include "audit/account.h"
#include "audit/audit.h"
#include "audit/life.h"
#include "audit/pace.h"
#include "audit/spacers.h"
#include "base/options.h"
#include "collect/schedule.h"
#include "dirty/cards.h"
#include "heap/central.h"
#include "leaks/backtrace.h"
#include "leaks/labels.h"
#include "leaks/recording.h"
#include "leaks/sampling.h"
#include "leaks/sites.h"
#include "os/region.h"
#include "os/sandbox.h"
#include "process/process.h"

#include <string.h>
#include <valgrind/memcheck.h>

enum { PADDING_BYTES = 16 };

/* A longer stretch may never have been touched. */
#define WRITTEN_OVER_BYTES_MOST MIB

/* More than a label could count. */
#define SLACK_BYTES_LIMIT (2 * GIB)

size_t observed_padding(void)
{
    if (options.audit[0])
        return 0;
    return process.records ? 1 : PADDING_BYTES;
}

enum family observed_family(enum snapshot_allocator allocator, enum besom_kind kind)
{
    return options.audit[0] ? family_for(allocator, kind) : (enum family)kind;
}

uint32_t observed_site(enum snapshot_allocator allocator, size_t size, uintptr_t spill)
{
    /* The unwinder makes system calls, for which a filter might kill. */
    bool is_audited = options.audit[0] && sandbox_is_known_to_allow(ABLE_TO_AUDIT_IN_DETAIL);
    if (!(process.records || is_audited) || size >= BLOCK_BYTES_LIMIT || !sampling_takes(size))
        return 0;
    return backtrace_site(allocator, spill);
}

static void audit_if_due(void)
{
    if (options.audit[0] && audit_is_due())
        collector_audit();
}

/* Our frames hold the end of each block that we handle, and that is the start of the next. */
static void excuse_next_block(const struct block *block)
{
    if (!options.audit[0] || spacer_follows(block) ||
        !(block->large || block->range.end % SPAN_BYTES == 0 ||
          LOAD_RELAXED(block->state[1]) == STATE_CONDEMNED))
        return;
    uint64_t mask = collector_enter();
    audit_note_own_pointer(block->range.end);
    collector_leave(mask);
}

static void *take_slot(unsigned size_class)
{
    void *slot;
    struct block spacer;
    while ((slot = central_take_one(size_class)) && options.audit[0] &&
           spacer_is_due(slot, &spacer)) {
        excuse_next_block(&spacer);
        spacer_make(&spacer);
    }
    return slot;
}

static void *take_small(unsigned size_class)
{
    char *block = take_slot(size_class);
    if (!block)
        return NULL;
    /* Stopping short of the end keeps the next block's address out of the registers. */
    size_t short_of_end = size_class_bytes[size_class] - sizeof(uintptr_t);
    *(uintptr_t *)(block + short_of_end) = 0;
    return memset(block, 0, short_of_end);
}

void *observed_allocate(size_t size, enum family family, size_t alignment)
{
    unsigned size_class = size_class_aligned(family, size, alignment);
    size_t slot_size = size_class ? size_class_bytes[size_class] : large_run_size(size);
    audit_if_due();
    collector_poll(slot_size);
    collector_count(slot_size);
    bool is_held_off = audited_hold_off();
    VALGRIND_DISABLE_ERROR_REPORTING;
    void *block = size_class ? take_small(size_class)
                             : large_allocate(family_kind(family), size, alignment, true);
    VALGRIND_ENABLE_ERROR_REPORTING;
    audited_allow(is_held_off);
    return block;
}

bool observed_label(void *pointer, size_t size, uint32_t site, bool zeroed)
{
    struct block block;
    struct label *label = block_find((uintptr_t)pointer, &block) ? label_create(&block) : NULL;
    if (!label)
        return false;
    excuse_next_block(&block);
    label_set(label, site, range_size(block.range) - size);
    if (site != SITE_OWN)
        account_note_allocation();
    VALGRIND_MAKE_MEM_NOACCESS(pointer, range_size(block.range));
    VALGRIND_MALLOCLIKE_BLOCK(pointer, size, 0, zeroed);
    return true;
}

static bool fits_well(size_t size, const struct block *block)
{
    size_t slot_size = range_size(block->range);
    return size + observed_padding() <= slot_size && size <= block_capacity(block) &&
           slot_size - size < SLACK_BYTES_LIMIT &&
           (size >= slot_size / 2 || slot_size <= 4 * (size_t)GRANULE_BYTES);
}

static bool grow_large(struct block *block, size_t size)
{
    size_t old_size = range_size(block->range);
    if (!process.records || !block->large || size < old_size || size >= BLOCK_BYTES_LIMIT)
        return false;
    collector_poll(size - old_size);
    if (!large_resize(block->large, size))
        return false;
    collector_count(size - old_size);
    block->range = large_range(block->large);
    return true;
}

static void erase(uintptr_t start, size_t size)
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

/* What a block has given up is erased, since it may grow over it again. An audit must hear that a
 * condemned block was freed. */
static bool resize_in_place(struct block *block, size_t size, uint32_t site)
{
    size_t old_size = observed_usable_size(block);
    if (RUNNING_ON_VALGRIND || *block->state == STATE_CONDEMNED || block->flags & FLAG_GUARDED ||
        !label_read(block).slack || size >= BLOCK_BYTES_LIMIT ||
        !(fits_well(size, block) || grow_large(block, size)))
        return false;
    erase(block->range.start + size, size_excess(old_size, size));
    label_set(label_of(block), site, range_size(block->range) - size);
    return true;
}

static void *move(const struct block *block, size_t size, enum snapshot_allocator allocator,
                  uint32_t site)
{
    size_t kept = size_min(size, observed_usable_size(block));
    char *moved = allocate_labelled(size, observed_family(allocator, block->kind), GRANULE_BYTES,
                                    block->kind == BESOM_TRACKED, site, 0);
    if (!moved)
        return NULL;
    memcpy(moved, (const void *)block->range.start, kept);
    if (block->kind == BESOM_TRACKED)
        cards_dirty((struct range){ (uintptr_t)moved, (uintptr_t)moved + kept });
    free_slowly((void *)block->range.start);
    return moved;
}

/* Only these frames may hold the old block, so no collection leaves them out. */
void *observed_resize(void *pointer, size_t size, enum snapshot_allocator allocator, uint32_t site)
{
    process_start();
    struct block block = block_or_abort(pointer, "realloc");
    entry_spill = 0;
    return resize_in_place(&block, size, site) ? pointer : move(&block, size, allocator, site);
}

static void *reallocate_after_spill(uintptr_t pointer, size_t size, uintptr_t allocator,
                                    uintptr_t unused, uintptr_t spill)
{
    (void)unused;
    return observed_resize((void *)pointer, size, (enum snapshot_allocator)allocator,
                           observed_site((enum snapshot_allocator)allocator, size, spill));
}

void *observed_reallocate(void *pointer, size_t size, enum snapshot_allocator allocator)
{
    return call_with_spill((uintptr_t)pointer, size, allocator, 0,
                           process.records ? recording_reallocate : reallocate_after_spill);
}

static void audit_free(const struct block *block)
{
    if (LOAD_RELAXED(*block->state) == STATE_CONDEMNED) {
        uint64_t mask = collector_enter();
        if (*block->state == STATE_CONDEMNED)
            audit_note_free(block);
        collector_leave(mask);
    }
    excuse_next_block(block);
    entry_spill = 0;
    audit_if_due();
}

bool observed_free(const struct block *block)
{
    audit_free(block);
    label_remove(block);
    VALGRIND_FREELIKE_BLOCK(block->range.start, 0);
    return options.audit[0] && spacer_tells_of_end(block) && audit_is_making_checks();
}

void observed_ignore_free(uintptr_t address)
{
    struct block block;
    if (options.audit[0] && block_find(address, &block) && block.range.start == address)
        audit_free(&block);
}

/* A block from before the options could be read has no label. */
size_t observed_usable_size(const struct block *block)
{
    excuse_next_block(block);
    return options.audit[0] ? block_capacity(block) : labelled_size(block, label_read(block));
}
