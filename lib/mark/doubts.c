#include "mark/doubts.h"

#include "heap/span.h"

/* Garbage is worth padding for from this much, and this part of what is marked. */
#define HELD_BYTES_LEAST (256 * KIB)
enum { HELD_SHARE = 8, BLAME_SHARE = 8 };

/* As one item, the settling would pass from marker to marker. */
enum { SETTLING_SHARES = 32 };

static struct {
    bool is_settling;     /* changed only while no marker is busy, as is the next */
    size_t marked_before; /* bytes, when the settling started */
    _Atomic size_t settled[TIGHT_CLASS_COUNT]; /* blocks; read once the work is finished */
    uint32_t blamed;
} doubts;

static void pad(uint32_t classes)
{
    for (unsigned index = 1; index < TIGHT_CLASS_COUNT; index++)
        if (classes >> index & 1)
            size_class_pad(FIRST_TIGHT_CLASS + index);
}

void doubts_begin(bool young)
{
    marking.defers_doubts = !young;
    marking.held_bytes = 0;
    doubts.is_settling = false;
}

bool doubts_queue_settling(struct marker *marker)
{
    if (!marking.defers_doubts)
        return false;
    marking.defers_doubts = false;
    doubts = (typeof(doubts)){ .is_settling = true, .marked_before = marking.marked_bytes };
    struct range area = heap_small_area();
    size_t share = align_up(range_size(area) / SETTLING_SHARES + 1, DOUBTS_PIECE_BYTES);
    for (uintptr_t at = area.start; at < area.end; at += share)
        marker_push(marker, WORK_SETTLE_DOUBTS,
                    (struct range){ at, size_min(at + share, area.end) });
    return true;
}

static void settle_span(struct marker *marker, const struct span *span)
{
    size_t count = 0;
    for (size_t slot = 0; (slot = bytes_find(span->states, slot, span->capacity, 0xff,
                                             STATE_DOUBTED, true)) < span->capacity;
         slot++, count++)
        marker_mark(marker, span_slot_range(span, slot).start);
    if (count)
        doubts.settled[span->size_class - FIRST_TIGHT_CLASS] += count;
    marker->scanned_bytes += span->capacity;
}

void doubts_settle(struct marker *marker, struct range spans)
{
    for (size_t number = span_number_at(spans.start); number < span_number_at(spans.end); number++)
        if (span_summary(number) & SUMMARY_TIGHT)
            settle_span(marker, &heap.spans[number]);
}

void doubts_judge(void)
{
    if (!doubts.is_settling)
        return;
    doubts.is_settling = false;
    marking.held_bytes = marking.marked_bytes - doubts.marked_before;
    if (marking.held_bytes < size_max(HELD_BYTES_LEAST, marking.marked_bytes / HELD_SHARE))
        return;
    /* One doubt can hold a whole history, so counts say little: only a class with far fewer than
     * another is spared. If it is to blame, it will have the most next time. */
    size_t most = 1;
    for (size_t index = 0; index < TIGHT_CLASS_COUNT; index++)
        most = size_max(most, doubts.settled[index]);
    for (unsigned index = 1; index < TIGHT_CLASS_COUNT; index++)
        if (doubts.settled[index] * BLAME_SHARE >= most)
            doubts.blamed |= 1U << index;
    pad(doubts.blamed);
}

struct doubt_findings doubts_findings(void)
{
    return (struct doubt_findings){ marking.held_bytes, doubts.blamed };
}

void doubts_adopt(struct doubt_findings findings)
{
    marking.defers_doubts = false;
    marking.held_bytes = findings.held_bytes;
    pad(findings.blamed);
}

void doubts_pad_all(void)
{
    pad(UINT32_MAX);
}
