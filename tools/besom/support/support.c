#include "support/support.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE_BYTES (2 * MIB)

void *must_have(void *allocation)
{
    if (!allocation)
        FAIL("out of memory");
    return allocation;
}

char *text_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return must_have(length < 0 ? NULL : text);
}

/* Following a large graph's edges misses the TLB at each step, unless the pages are huge. */
void *array_new(size_t count, size_t item_size)
{
    void *items = must_have(calloc(size_max(count, 1), item_size));
    struct range inside = { align_up((uintptr_t)items, HUGE_PAGE_BYTES),
                            align_down((uintptr_t)items + count * item_size, HUGE_PAGE_BYTES) };
    if (range_size(inside))
        madvise((void *)inside.start, range_size(inside), MADV_HUGEPAGE);
    return items;
}

/* The capacity is the count, rounded up to a power of two. */
void *array_grow(void *items, size_t count, size_t item_size)
{
    if (count & (count - 1))
        return items;
    return must_have(reallocarray(items, count ? 2 * count : 1, item_size));
}

size_t ranges_up_to(const void *sorted, size_t count, size_t item_size, uint64_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)((const char *)sorted + middle * item_size) <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
