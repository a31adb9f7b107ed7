/* Unaligned pointers whose top two bytes, both zero, are all that a page holds.  realloc moves the
 * block. */
#include "case.h"

static char *volatile table;
static void *volatile wall;

static char *slot(unsigned i)
{
    return table + (2 * i + 1) * PAGE - 6;
}

static NOINLINE void hold(void)
{
    table = calloc(1, 2 * BLOCKS * PAGE);
    wall = must_alloc(2 * BLOCKS * PAGE);
    for (unsigned i = 0; i < BLOCKS; i++)
        memcpy(slot(i), &(void *){ block_new(i) }, sizeof(void *));
    CHECK((table = realloc(table, 4 * BLOCKS * PAGE)) != NULL);
}

int main(void)
{
    hold();
    churn();
    for (unsigned i = 0; i < BLOCKS; i++) {
        void *block;
        memcpy(&block, slot(i), sizeof block);
        block_check(block, i);
    }
    return pass();
}
