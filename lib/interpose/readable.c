#include "interpose/readable.h"

#include "arch/processor.h"
#include "heap/heap.h"
#include "os/pagemap.h"
#include "os/sandbox.h"

/* The heap's addresses have 47 bits, and a page has at least 12. */
enum { REMEMBERED_PAGES = 256, PAGE_NUMBER_BITS = 47 - 12 };

/* Page numbers, each below the era in which the page was found readable. Both are only hints that
 * publish nothing: a program that races a call against munmap has no result to rely on. */
static uint64_t remembered[REMEMBERED_PAGES];
static _Atomic uint64_t era = 1;

/* Only the heap's pages are remembered. Others can go without a call that Besom sees, as when a
 * mapped file is truncated. */
static bool page_is_readable(uintptr_t page)
{
    uintptr_t address = page << PAGE_SHIFT;
    if (page == (uintptr_t)__builtin_frame_address(0) >> PAGE_SHIFT)
        return true;
    if (!range_contains(heap_small_area(), address) && !range_contains(heap_large_area(), address))
        return page_can_be_read(address);
    uint64_t record = era << PAGE_NUMBER_BITS | page;
    if (LIKELY(LOAD_RELAXED(remembered[page % REMEMBERED_PAGES]) == record))
        return true;
    if (!page_can_be_read(address))
        return false;
    STORE_RELAXED(remembered[page % REMEMBERED_PAGES], record);
    return true;
}

bool memory_is_readable(const void *start, size_t size)
{
    const uintptr_t last = ((uintptr_t)1 << ADDRESS_BITS_MOST) - 1;
    uintptr_t first = processor_untag((uintptr_t)start);
    if (!sandbox_is_open() || !first || first > last || size > last - first)
        return false;
    for (uintptr_t page = first >> PAGE_SHIFT; page << PAGE_SHIFT < first + size; page++)
        if (!page_is_readable(page))
            return false;
    return true;
}

void readable_pages_forget(void)
{
    era++;
}
