#include "support.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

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

/* The capacity is the count, rounded up to a power of two. */
void *array_grow(void *items, size_t count, size_t item_size)
{
    if (count & (count - 1))
        return items;
    return must_have(reallocarray(items, count ? 2 * count : 1, item_size));
}
