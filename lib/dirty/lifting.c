#include "dirty/dirty.h"

#include "heap/span.h"
#include "os/region.h"
#include "os/sandbox.h"

enum {
    /* Lifting more at once would itself be a stall. */
    PIECE_BYTES = 2 << 20,
    GROUP_SPANS = 4,
};

/* Hints that any thread updates. A race repeats or skips a call, which hides no store. */
static struct {
    enum protection_state { UNPROTECTED, PROTECTED, LIFTING } state;
    size_t lifted;       /* bytes from each area's start */
    size_t last_span;    /* that writes were expected in */
    size_t last_group;   /* one past the group lifted since the last harvest, or 0 */
    size_t forked_spans; /* about how many may still be protected by a fork */
} protection;

void dirty_expect_harvest(void)
{
    STORE_RELAXED(protection.state, PROTECTED);
    STORE_RELAXED(protection.last_group, 0);
}

static void lift_in(enum region_name name, size_t offset, size_t size)
{
    struct range area = region_committed(name);
    struct range part =
        range_overlap(area, (struct range){ area.start + offset, area.start + offset + size });
    if (range_size(part))
        dirty_unprotect(part);
}

static void lift_next_piece(void)
{
    size_t offset = LOAD_RELAXED(protection.lifted);
    STORE_RELAXED(protection.lifted, offset + PIECE_BYTES);
    lift_in(REGION_SMALL_BLOCKS, offset, PIECE_BYTES);
    lift_in(REGION_LARGE_BLOCKS, offset, PIECE_BYTES);
    if (offset + PIECE_BYTES >=
        size_max(range_size(heap_small_area()), range_size(heap_large_area())))
        STORE_RELAXED(protection.state, UNPROTECTED);
}

void dirty_expect_no_harvest(void)
{
    if (LOAD_RELAXED(protection.state) != PROTECTED)
        return;
    dirty_check_tracking();
    STORE_RELAXED(protection.lifted, 0);
    STORE_RELAXED(protection.state, LIFTING);
}

/* While a marker runs, each call interrupts its processor. So a thread that goes through the spans
 * in order gets several at a time. */
static bool lift_group(size_t span_number)
{
    size_t distance = span_number - LOAD_RELAXED(protection.last_span);
    STORE_RELAXED(protection.last_span, span_number);
    if (!LOAD_RELAXED(heap.marking) || size_min(distance, -distance) >= GROUP_SPANS)
        return false;
    size_t group = span_number / GROUP_SPANS;
    if (LOAD_RELAXED(protection.last_group) != group + 1)
        lift_in(REGION_SMALL_BLOCKS, group * GROUP_SPANS * SPAN_BYTES, GROUP_SPANS * SPAN_BYTES);
    STORE_RELAXED(protection.last_group, group + 1);
    return true;
}

void dirty_note_fork(void)
{
    STORE_RELAXED(protection.forked_spans, 2 * span_count());
}

static void lift_after_fork(size_t span_number)
{
    size_t left = LOAD_RELAXED(protection.forked_spans);
    if (!left)
        return;
    STORE_RELAXED(protection.forked_spans, left - 1);
    syscall_if(ABLE_TO_COLLECT, SYS_madvise, span_start(&heap.spans[span_number]), SPAN_BYTES,
               MADV_POPULATE_WRITE);
}

void dirty_expect_writes(size_t span_number)
{
    lift_after_fork(span_number);
    enum protection_state state = LOAD_RELAXED(protection.state);
    if (state == LIFTING)
        lift_next_piece();
    if (state != UNPROTECTED && !lift_group(span_number))
        lift_in(REGION_SMALL_BLOCKS, span_number * SPAN_BYTES, SPAN_BYTES);
}
