/* The harness with cmocka. Include this first. */
#ifndef TESTS_API_H
#define TESTS_API_H

#include "harness.h"

#include <malloc.h>
#include <setjmp.h>

#include <cmocka.h>

#undef fail /* CHECK needs the harness's, which works on any thread */

#define FOR_EACH_KIND(kind) for (enum besom_kind kind = BESOM_PLAIN; kind <= BESOM_DATA; kind++)

enum { SMALL = 64, LARGE = 40000 };

static void *volatile roots[4];

/* Leaves nothing of the last test: no root, stale pointer, garbage or due finalizer. */
HELPER int start_afresh(void **state)
{
    for (size_t i = 0; i < COUNT(roots); i++)
        roots[i] = NULL;
    do
        collect_full();
    while (besom_run_finalizers());
    collect_young();
    scrub();
    return 0;
}

#define TEST(function) cmocka_unit_test_setup(function, start_afresh)

/* A new block that roots[index] holds, and that has survived a collection. */
HELPER hidden old_new(size_t index, enum besom_kind kind, size_t size)
{
    hidden block = hidden_new(kind, size);
    hold(&roots[index], block);
    collect_full();
    return block;
}

HELPER bool is_filled_with(const void *block, size_t size, unsigned char byte)
{
    const unsigned char *bytes = block;
    return size == 0 || (bytes[0] == byte && memcmp(bytes, bytes + 1, size - 1) == 0);
}

#endif
