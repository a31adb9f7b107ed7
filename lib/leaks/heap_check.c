#include "leaks/heap_check.h"

#include "leaks/census.h"
#include "leaks/heap_errors.h"
#include "leaks/labelled.h"
#include "leaks/quarantine.h"
#include "os/pagemap.h"

/* The rest of a larger block may never have been touched, so zeroes stand for the pattern there. */
#define FILLED_BYTES_MOST QUARANTINE_RESIDENT_BYTES_MOST

/* In the label of the last free, which a block in use has no need of. */
#define BEING_RESIZED UINT32_MAX

bool heap_check_is_on;

/* The program may have made such a block's pages unreadable. */
static bool may_be_touched(const struct block *block)
{
    return !(block->flags & FLAG_GUARDED);
}

static struct range guard_of(const struct block *block, struct label label)
{
    uintptr_t start = block->range.end - label.slack;
    return (struct range){ start, start + size_min(label.slack, GUARD_BYTES_MOST) };
}

/* The end, if there is none. */
static uintptr_t first_other_than(uint8_t byte, struct range range)
{
    while (range.start < range.end && *(const uint8_t *)range.start == byte)
        range.start++;
    return range.start;
}

/* Returns the first address that was written, or 0. */
static uintptr_t repair(struct range range)
{
    if (pattern_is_whole((const char *)range.start, range_size(range)))
        return 0;
    uintptr_t written = first_other_than(PATTERN_BYTE, range);
    pattern_fill((char *)range.start, range_size(range));
    return written;
}

void heap_check_guard(const struct block *block, struct label label, uint32_t site)
{
    uintptr_t written = may_be_touched(block) && label.slack >= GUARD_BYTES_LEAST
                            ? repair(guard_of(block, label))
                            : 0;
    if (written)
        heap_errors_add((struct snapshot_heap_error){ .kind = SNAPSHOT_OVERFLOW,
                                                      .free_stack = site,
                                                      .allocation_stack = label.site,
                                                      .address = written,
                                                      .block = block->range.start,
                                                      .size = labelled_size(block, label) });
}

/* A block that grows must show zeroes where its guard was. */
void heap_check_before_resize(const struct block *block, uint32_t site)
{
    struct label label = label_read(block);
    if (!label.slack || !may_be_touched(block))
        return;
    heap_check_guard(block, label, site);
    label_of_last_free(block)->slack = BEING_RESIZED;
    compiler_fence();
    memset((void *)guard_of(block, label).start, 0, range_size(guard_of(block, label)));
}

void heap_check_after_resize(const struct block *block)
{
    struct label label = label_read(block);
    if (!label.slack || label_of_last_free(block)->slack != BEING_RESIZED)
        return;
    guard_lay((char *)block->range.start, labelled_size(block, label), label.slack);
    compiler_fence();
    label_of_last_free(block)->slack = 0;
}

static struct range filled_part(const struct block *block)
{
    size_t size = size_min(range_size(block->range), FILLED_BYTES_MOST);
    return (struct range){ block->range.start, block->range.start + size };
}

void heap_check_fill_freed(const struct block *block)
{
    struct range filled = filled_part(block);
    pattern_fill((char *)filled.start, range_size(filled));
    labelled_erase(filled.end, block->range.end - filled.end);
}

static void repair_zeroes(struct range pages, void *first_written)
{
    uintptr_t written = first_other_than(0, pages);
    if (written == pages.end)
        return;
    labelled_erase(written, pages.end - written);
    if (!*(uintptr_t *)first_written)
        *(uintptr_t *)first_written = written;
}

void heap_check_freed(const struct block *block)
{
    if (!may_be_touched(block))
        return;
    struct range filled = filled_part(block);
    uintptr_t written = repair(filled);
    pages_visit_resident((struct range){ filled.end, block->range.end }, false, repair_zeroes,
                         &written);
    struct label last_free = *label_of_last_free(block);
    if (written)
        heap_errors_add((struct snapshot_heap_error){ .kind = SNAPSHOT_WRITE_AFTER_FREE,
                                                      .allocation_stack = label_of(block)->site,
                                                      .free_stack = last_free.site,
                                                      .address = written,
                                                      .block = block->range.start,
                                                      .size = labelled_size(block, last_free) });
}

static void check_counted(const struct counted_block *counted, void *unused)
{
    (void)unused;
    if (label_of_last_free(&counted->block)->slack != BEING_RESIZED)
        heap_check_guard(&counted->block, label_read(&counted->block), 0);
}

bool heap_check_all_guards(void)
{
    bool has_memory = census_take(STATES_ALLOCATED, true);
    if (has_memory)
        census_visit(check_counted, NULL);
    census_end();
    return has_memory;
}
