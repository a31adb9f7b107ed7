/* Green-thread stacks are leaked with their guard pages still in place. Whoever gets that memory
 * next must be able to write all of it. */
#include "case.h"
#include "guard.h"

static const size_t sizes[] = { 3 * PAGE, 20 * PAGE };

NOINLINE static void leak_guarded_blocks(void)
{
    for (size_t i = 0; i < 120; i++) {
        char *block = aligned_alloc(PAGE, sizes[i % COUNT(sizes)]);

        CHECK(block != NULL);
        if (i % 3 == 0)
            guard_install(block + PAGE);
        else
            CHECK(mprotect(block + PAGE, PAGE, i % 3 == 1 ? PROT_NONE : PROT_READ) == 0);
    }
}

int main(void)
{
    leak_guarded_blocks();
    scrub();
    for (size_t i = 0, done = 0; done < 100 * MB; done += sizes[i++ % COUNT(sizes)]) {
        char *block = aligned_alloc(PAGE, sizes[i % COUNT(sizes)]);

        CHECK(block != NULL);
        memset(block, 0x5d, sizes[i % COUNT(sizes)]);
    }
    return pass();
}
