/* The command's exit statuses, and small helpers that end it with a message when they fail. */
#ifndef BESOM_COMMAND_SUPPORT_H
#define BESOM_COMMAND_SUPPORT_H

#include "base/compiler.h"

#include <err.h>
#include <string.h>

enum {
    EXIT_LEAKS = 23,
    EXIT_AUDIT_FINDINGS = 24,
    EXIT_OVER_BUDGET = 25,
    EXIT_OWN_ERROR = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

#define FAIL(...) errx(EXIT_OWN_ERROR, __VA_ARGS__)
#define FAIL_WITH_ERRNO(...) err(EXIT_OWN_ERROR, __VA_ARGS__)

/* Returns a fresh allocation, unless it is NULL. */
__attribute__((returns_nonnull)) void *must_have(void *allocation);

/* Like sprintf, into a string that the caller frees. */
__attribute__((format(printf, 1, 2), returns_nonnull)) char *text_format(const char *format, ...);

/* A zeroed array of any length, for the caller to free. */
__attribute__((returns_nonnull)) void *array_new(size_t count, size_t item_size);

/* Makes room for one more item in an array that has only ever grown this way. */
__attribute__((returns_nonnull)) void *array_grow(void *items, size_t count, size_t item_size);

/* Appends to any struct that has `items` and `count`. */
#define ARRAY_APPEND(array, ...)                                                             \
    do {                                                                                     \
        (array)->items = array_grow((array)->items, (array)->count, sizeof *(array)->items); \
        (array)->items[(array)->count++] = (__VA_ARGS__);                                    \
    } while (0)

#define ARRAY_SORT(array, compare)                                                           \
    ((array)->count ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare) \
                    : (void)0)

/* How many of the items start at or below the address. Each begins with its start, a uint64_t. */
size_t ranges_up_to(const void *sorted, size_t count, size_t item_size, uint64_t address);

/* For qsort's comparison functions. */
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

/* False for a NULL text. */
static inline bool starts_with(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0;
}

static inline const char *plural(size_t count, const char *ending)
{
    return count == 1 ? "" : ending;
}

#endif
