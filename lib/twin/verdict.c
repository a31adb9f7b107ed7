#include "twin/verdict.h"

#include "arch/syscall.h"
#include "heap/block.h"
#include "heap/central.h"
#include "os/region.h"

#include <string.h>

enum { SPANS_PER_STEP = 32, SPAN_BITS = SPAN_BYTES / GRANULE_BYTES };

/* Where the parts lie that follow the structure. Set before the fork. */
static struct {
    struct verdict *verdict; /* NULL while there is none */
    uint16_t *dead_slots;    /* SPAN_BITS for each span */
    uint8_t *dead_pages;     /* a bit for each of the large area's */
    uint8_t *shunned;        /* a copy of that region */
    size_t span_count, page_count, size;
    size_t next_span; /* to apply it to */
} shared;

static bool map(int flags)
{
    return raw_syscall(SYS_mmap, region_start(REGION_VERDICT), shared.size, PROT_READ | PROT_WRITE,
                       flags | MAP_FIXED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) > 0;
}

struct verdict *verdict_open(void)
{
    char *start = region_start(REGION_VERDICT);
    shared.span_count = span_count();
    shared.page_count = range_size(heap_large_area()) >> PAGE_SHIFT;
    shared.next_span = 0;
    size_t pages_at = sizeof(struct verdict) + shared.span_count * SPAN_BITS / 8;
    size_t shunned_at = pages_at + shared.page_count / 8 + 1;
    shared.size =
        align_up(shunned_at + range_size(region_committed(REGION_SHUNNED_PLACES)), PAGE_BYTES);
    if (!region_commit(REGION_VERDICT, shared.size) || !map(MAP_SHARED))
        return NULL;
    shared.verdict = region_start(REGION_VERDICT);
    shared.dead_slots = (uint16_t *)(shared.verdict + 1);
    shared.dead_pages = (uint8_t *)start + pages_at;
    shared.shunned = (uint8_t *)start + shunned_at;
    return shared.verdict;
}

void verdict_close(void)
{
    if (shared.verdict)
        map(MAP_PRIVATE);
    shared.verdict = NULL;
}

static uint16_t *dead_slots_of(size_t number)
{
    return shared.dead_slots + number * (SPAN_BITS / 16);
}

static void write_span(const struct span *span, uint16_t *dead)
{
    for (size_t slot = 0; slot < span->capacity; slot += sizeof(bytes16)) {
        bytes16 unmarked = bytes_load(span->states + slot) & marking.unmarked_states;
        *dead++ = (uint16_t)~bytes_mask(bytes_equal(unmarked, bytes_repeat(0)));
    }
}

static void write_large(struct large *block, void *unused)
{
    (void)unused;
    if (!(block->state & marking.unmarked_states))
        return;
    for (size_t page = large_page_at(block->start); page < large_page_at(large_range(block).end);
         page++)
        shared.dead_pages[page / 8] |= (uint8_t)(1 << page % 8);
}

void verdict_write(void)
{
    struct range shunned = region_committed(REGION_SHUNNED_PLACES);
    for (size_t number = 0; number < shared.span_count; number++)
        if (span_summary(number))
            write_span(&heap.spans[number], dead_slots_of(number));
    large_visit_all(write_large, NULL);
    memcpy(shared.shunned, (const void *)shunned.start, range_size(shunned));
    shared.verdict->marked_bytes = marking.marked_bytes;
    shared.verdict->root_bytes = marking.root_bytes;
    shared.verdict->untouched_bytes = marking.untouched_bytes;
    shared.verdict->steps = marking.steps;
    shared.verdict->doubts = doubts_findings();
}

void verdict_adopt_findings(void)
{
    struct range shunned = region_committed(REGION_SHUNNED_PLACES);
    memcpy((void *)shunned.start, shared.shunned, range_size(shunned));
    marking.root_bytes = shared.verdict->root_bytes;
    marking.untouched_bytes = shared.verdict->untouched_bytes;
    marking.steps = shared.verdict->steps;
    doubts_adopt(shared.verdict->doubts);
}

bool verdict_condemns(uintptr_t address)
{
    if (address >= heap.large_start) {
        size_t page = large_page_at(address);
        return page < shared.page_count && shared.dead_pages[page / 8] >> page % 8 & 1;
    }
    size_t number = span_number_at(address);
    if (number >= shared.span_count)
        return false;
    size_t slot = span_slot_at(&heap.spans[number], address);
    return dead_slots_of(number)[slot / 16] >> slot % 16 & 1;
}

/* A claim flags the span as young again, which is how verdict_apply_rest finds it. */
static void apply_to_span(struct span *span)
{
    size_t number = span_number(span);
    span_mark_all_but(span, STATES_COLLECTABLE,
                      number < shared.span_count ? dead_slots_of(number) : NULL);
    span_set_summary(number, span_summary(number) & ~(unsigned)SUMMARY_YOUNG);
}

bool verdict_apply_some(void)
{
    size_t end = size_min(shared.next_span + SPANS_PER_STEP, span_count());
    for (; shared.next_span < end; shared.next_span++) {
        struct span *span = central_lock_span(shared.next_span);
        if (span) {
            apply_to_span(span);
            central_unlock_span(span);
        }
    }
    return end == span_count();
}

static void apply_to_large(struct large *block, void *unused)
{
    (void)unused;
    if (block->state & STATES_COLLECTABLE && !verdict_condemns(block->start))
        block->state = heap.marked;
}

void verdict_apply_rest(void)
{
    for (size_t number = 0, count = span_count();
         (number = bytes_find(heap.summaries, number, count, SUMMARY_YOUNG, 0, false)) < count;
         number++)
        span_mark_all_but(&heap.spans[number], STATE_YOUNG, NULL);
    large_visit_all(apply_to_large, NULL);
}
