#include "heap/sweep.h"

#include "arch/bytes.h"
#include "heap/central.h"
#include "heap/large.h"

static size_t next_span; /* none below is unswept */

void sweep_start(bool young_only)
{
    ASSERT_HELD(LOCK_LARGE);
    bytes16 wanted = bytes_repeat(young_only ? SUMMARY_YOUNG : SUMMARY_IN_USE);
    for (size_t number = 0, count = span_count(); number < count; number += sizeof(bytes16)) {
        bytes16 summaries = bytes_load(heap.summaries + number);
        bytes16 skipped = bytes_equal(summaries & wanted, bytes_repeat(0));
        bytes_store(heap.summaries + number, summaries | (~skipped & SUMMARY_UNSWEPT));
    }
    next_span = 0;
    large_start_sweep(young_only);
}

bool sweep_some(size_t most)
{
    if (!large_sweep(most))
        return false;
    for (; most > 0; most--) {
        size_t count = span_count();
        next_span = bytes_find(heap.summaries, next_span, count, SUMMARY_UNSWEPT, 0, false);
        if (next_span == count)
            return true;
        struct span *span = central_lock_span(next_span);
        if (span)
            central_unlock_span(span);
    }
    return false;
}
