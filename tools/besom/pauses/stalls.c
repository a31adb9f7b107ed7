#include "pauses/stalls.h"

#include "support/support.h"

#include <stdlib.h>

enum { GAP_SHARE = 100 };

static struct interval longer_of(struct interval first, struct interval second)
{
    return interval_length(second) > interval_length(first) ? second : first;
}

/* They are sorted and disjoint. */
static struct interval longest_chain(const struct intervals *pieces)
{
    struct interval longest = { 0, 0 }, chain = { 0, 0 };
    for (size_t index = 0; index < pieces->count; index++) {
        struct interval piece = pieces->items[index];
        bool goes_on =
            index && piece.start - chain.end <=
                         interval_length(longer_of(piece, pieces->items[index - 1])) / GAP_SHARE;
        chain = (struct interval){ goes_on ? chain.start : piece.start, piece.end };
        longest = longer_of(longest, chain);
    }
    return longest;
}

static size_t pauses_up_to(const struct intervals *stopped, int64_t time)
{
    return ranges_up_to(stopped->items, stopped->count, sizeof *stopped->items, (uint64_t)time);
}

static bool may_join(const struct intervals *stopped, size_t later, int64_t gap_most)
{
    return stopped->items[later].start - stopped->items[later - 1].end <= gap_most;
}

/* Adds those that could be of one stall with the delay. Going through them all for each of
 * thousands of threads would take too long. Returns the first that later delays need look at. */
static size_t add_pauses_around(struct intervals *pieces, struct interval delay,
                                const struct intervals *stopped, size_t unused, int64_t gap_most)
{
    size_t first = size_max(size_excess(pauses_up_to(stopped, delay.start), 1), unused);
    size_t end = size_min(pauses_up_to(stopped, delay.end + gap_most) + 1, stopped->count);
    while (first > unused && may_join(stopped, first, gap_most))
        first--;
    for (end = size_max(end, first);
         end && end < stopped->count && may_join(stopped, end, gap_most);)
        end++;
    for (size_t index = first; index < end; index++)
        ARRAY_APPEND(pieces, stopped->items[index]);
    return end;
}

static int64_t widest_gap(const struct trace *trace, const struct intervals *stopped)
{
    struct interval longest = longest_chain(stopped);
    for (size_t index = 0; index < trace->delays.count; index++)
        longest = longer_of(longest, trace->delays.items[index].interval);
    return interval_length(longest) / GAP_SHARE;
}

struct interval stalls_longest(const struct trace *trace, const struct intervals *stopped)
{
    struct interval longest = longest_chain(stopped);
    int64_t gap_most = widest_gap(trace, stopped);
    const struct delay *end = trace->delays.items + trace->delays.count;
    for (const struct delay *delay = trace->delays.items; delay != end;) {
        struct intervals pieces = { 0 };
        size_t unused = 0;
        for (long long thread = delay->thread; delay != end && delay->thread == thread; delay++) {
            ARRAY_APPEND(&pieces, delay->interval);
            unused = add_pauses_around(&pieces, delay->interval, stopped, unused, gap_most);
        }
        intervals_merge(&pieces);
        longest = longer_of(longest, longest_chain(&pieces));
        free(pieces.items);
    }
    return longest;
}
