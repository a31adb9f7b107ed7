/* cmocka, with what it needs before it and what most unit tests need beside it. */
#ifndef TESTS_UNIT_H
#define TESTS_UNIT_H

#include "random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <valgrind/valgrind.h>

#include <cmocka.h>

/* A number of repetitions, lower under Valgrind. */
static inline size_t scaled(size_t count)
{
    return RUNNING_ON_VALGRIND ? count / 20 : count;
}

/* For qsort. */
static inline int compare_words(const void *left, const void *right)
{
    uint64_t first = *(const uint64_t *)left;
    uint64_t second = *(const uint64_t *)right;
    return (first > second) - (first < second);
}

#endif
