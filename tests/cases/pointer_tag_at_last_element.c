/* A counter in the top bits of a pointer to a large block's last element, or to its end.  realloc
 * has left two of the blocks with room to spare. */
#include "case.h"

static const size_t sizes[] = { MB + 8 * KB, MB * 2 / 3, MB, MB };
static const size_t from_end[] = { 8, 8, 8, 0 };
static volatile uintptr_t held[COUNT(sizes)];
static void *volatile wall;

static NOINLINE void hold(void)
{
    for (unsigned i = 0; i < COUNT(sizes); i++) {
        char *block = must_alloc(MB);
        wall = must_alloc(MB);
        CHECK((block = realloc(block, sizes[i])) != NULL);
        fill(block, sizes[i], i);
        held[i] = (uintptr_t)disguise(block + sizes[i] - from_end[i]) ^ 0x1234UL << 48;
    }
}

int main(void)
{
    hold();
    churn();
    for (unsigned i = 0; i < COUNT(sizes); i++)
        verify((char *)disguise((void *)(held[i] ^ 0x1234UL << 48)) + from_end[i] - sizes[i],
               sizes[i], i);
    return pass();
}
