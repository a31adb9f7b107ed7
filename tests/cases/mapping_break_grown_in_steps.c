/* The break moves up in steps, with collections between them.  It must stay one mapping. */
#include "case.h"

static int count_mappings(void)
{
    int count = 0;
    FILE *file = fopen("/proc/self/maps", "r");
    CHECK(file != NULL);
    for (int next; (next = getc(file)) != EOF;)
        count += next == '\n';
    fclose(file);
    return count;
}

static int grow(int steps)
{
    for (int step = 0; step < steps; step++) {
        memset(sbrk(MB), 1, MB);
        make_garbage(8 * MB);
    }
    return count_mappings();
}

int main(void)
{
    int before = grow(10);
    CHECK(grow(20) < before + 10);
    return pass();
}
