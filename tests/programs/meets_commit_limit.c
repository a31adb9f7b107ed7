/* For a machine that will promise less than 512 MiB more: takes it all, drops it, and takes it
 * again in blocks of another size. Nothing is freed, so each recovery takes a collection. */
#include "harness.h"

enum { MEMORY_MOST = 512 << 20, MEMORY_LEAST = 32 << 20 };

static void **volatile chain;

NOINLINE static size_t take_all_memory(size_t block_size)
{
    size_t taken = 0;
    for (void **link; taken < MEMORY_MOST && (link = malloc(block_size)); taken += block_size) {
        *link = chain;
        chain = link;
    }
    return taken;
}

/* Link by link, so that a stale pointer keeps only one. */
NOINLINE static void drop_all_memory(void)
{
    for (void **link; (link = chain); *link = NULL)
        chain = *link;
}

int main(void)
{
    static const size_t sizes[] = { 512, 100000, 512 };
    for (size_t i = 0; i < COUNT(sizes); i++) {
        errno = 0;
        size_t taken = take_all_memory(sizes[i]);
        if (taken < MEMORY_LEAST || taken >= MEMORY_MOST || errno != ENOMEM)
            fail("round %zu got %zu bytes, and then errno %d", i, taken, errno);
        drop_all_memory();
        scrub();
    }
    return pass();
}
