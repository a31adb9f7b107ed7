/* Green-thread stacks are leaked with their guard pages still in place. Whoever gets that memory
 * next must be able to write all of it. */
#include "case.h"
#include "guard.h"

static const size_t pages[] = { 3, 20 };

NOINLINE static void leak_guarded_blocks(void)
{
    for (size_t i = 0; i < 120; i++) {
        char *block = aligned_alloc(PAGE, pages[i % COUNT(pages)] * PAGE);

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
    for (size_t i = 0, done = 0; done < 100 * MB; done += pages[i++ % COUNT(pages)] * PAGE) {
        char *block = aligned_alloc(PAGE, pages[i % COUNT(pages)] * PAGE);

        CHECK(block != NULL);
        memset(block, 0x5d, pages[i % COUNT(pages)] * PAGE);
    }
    return pass();
}
