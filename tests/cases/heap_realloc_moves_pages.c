/* A table of pointers outgrows its place again and again, so that its pages move, also while
 * marking goes on. */
#include "case.h"

enum { STEPS = 24, STRIDE = 9000 };

static void *volatile neighbours[STEPS];

int main(void)
{
    size_t count = 0;
    void **table = NULL;

    for (unsigned step = 0; step < STEPS; step++) {
        size_t size = (8 + step) * MB;
        CHECK((table = realloc(table, size)) != NULL);
        free(neighbours[step / 2]);
        neighbours[step / 2] = must_alloc(size);
        for (; (count + 1) * STRIDE * sizeof *table < size; count++)
            table[count * STRIDE] = block_new(count);
        scrub();
        make_garbage(6 * MB);
    }
    for (size_t i = 0; i < count; i++)
        block_check(table[i * STRIDE], i);
    return pass();
}
