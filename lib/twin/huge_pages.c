#include "twin/huge_pages.h"

#include "arch/processor.h"
#include "heap/heap.h"
#include "mark/helpers.h"
#include "os/pagemap.h"
#include "os/region.h"

/* Joining fills the gaps, and copies the pages that a child of the program shares. */
#define OWN_PAGES_LEAST (HUGE_PAGE_BYTES / PAGE_BYTES / 16 * 15)

static size_t next; /* in huge pages, through one area and then the other; the helper's own */

static size_t count_in(struct range area)
{
    return range_size(area) / HUGE_PAGE_BYTES;
}

static bool join_next(void)
{
    size_t small_count = count_in(heap_small_area());
    if (next >= small_count + count_in(heap_large_area())) {
        next = 0;
        return false;
    }
    uintptr_t start = next < small_count
                          ? heap.small_start + next * HUGE_PAGE_BYTES
                          : heap.large_start + (next - small_count) * HUGE_PAGE_BYTES;
    next++;
    if (pagemap_count_unshared((struct range){ start, start + HUGE_PAGE_BYTES }) >= OWN_PAGES_LEAST)
        memory_make_huge(start);
    return true;
}

void huge_pages_restore(void)
{
    if (!HUGE_PAGES_ARE_USEFUL)
        return;
    region_stay_huge();
    if (pagemap_is_open())
        helpers_start_chore(join_next);
}
