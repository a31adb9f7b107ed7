/* An unaligned pointer lies across the edge between a readable and an unreadable page of a root,
 * and then between two unreadable mappings. */
#include "case.h"

static char *region;

static char *slot(unsigned i)
{
    return region + (i + 1) * PAGE - 3;
}

static NOINLINE void hold(void)
{
    for (unsigned i = 0; i < BLOCKS; i++)
        memcpy(slot(i), &(void *){ block_new(i) }, sizeof(void *));
}

static void protect_every_other_page(int protection)
{
    for (unsigned i = 1; i <= BLOCKS; i += 2)
        CHECK(mprotect(region + i * PAGE, PAGE, protection) == 0);
}

int main(void)
{
    region = map_anonymous((BLOCKS + 1) * PAGE);
    hold();
    protect_every_other_page(PROT_NONE);
    churn();
    for (unsigned i = 1; i <= BLOCKS; i += 2)
        CHECK(madvise(region + i * PAGE, PAGE, MADV_DONTDUMP) == 0);
    CHECK(mprotect(region, (BLOCKS + 1) * PAGE, PROT_NONE) == 0);
    churn();
    CHECK(mprotect(region, (BLOCKS + 1) * PAGE, PROT_READ) == 0);
    for (unsigned i = 0; i < BLOCKS; i++) {
        void *block;
        memcpy(&block, slot(i), sizeof block);
        block_check(block, i);
    }
    return pass();
}
