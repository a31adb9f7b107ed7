#include "mark/exclusions.h"

enum { EXCLUSIONS_MOST = 2048 };

static struct range table[EXCLUSIONS_MOST];
static _Atomic size_t count;

bool exclusions_add(struct range range)
{
    range = (struct range){ align_down(range.start, sizeof(uintptr_t)),
                            align_up(range.end, sizeof(uintptr_t)) };
    if (!range_size(range) || range_size(exclusions_first_in(range)) == range_size(range))
        return true;
    if (count == EXCLUSIONS_MOST)
        return false;
    table[count] = range;
    count++;
    return true;
}

void exclusions_clear(void)
{
    count = 0;
}

struct range exclusions_first_in(struct range range)
{
    struct range first = { range.end, range.end };
    for (size_t i = count; i-- > 0;) {
        struct range part = range_overlap(table[i], range);
        if (range_size(part) && part.start < first.start)
            first = part;
    }
    return first;
}
