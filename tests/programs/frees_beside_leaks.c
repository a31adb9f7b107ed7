/* Leaks every other block, and later frees or resizes those between. The end of each of
 * those is the start of a leaked one. */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

enum { PAIRS = 2000, SIZE = 88 };

static void *volatile latest;

int main(int argc, char **argv)
{
    /* In the heap, since a root would also keep the block just before the one it points to. */
    void **kept = calloc(PAIRS, sizeof *kept);
    for (int i = 0; i < PAIRS; i++) {
        kept[i] = malloc(SIZE);
        latest = malloc(SIZE);
    }
    for (int i = 0; i < PAIRS; i++) {
        if (strcmp(argv[1], "free") == 0)
            free(kept[i]);
        else
            kept[i] = realloc(kept[i], 3 * malloc_usable_size(kept[i]));
    }
    free(kept);
    return 0;
}
