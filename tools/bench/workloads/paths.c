/* The fast paths, one at a time, for callgrind to count each call of `counted`. Prints the name of
 * each path as it takes it. See instructions.py. */
#include "heap.h"

enum { CALLS = 101, WARM_BLOCKS = 20000, SIZE = 32 };

struct node {
    struct node *next;
};

typedef void path(struct node **slot, struct node *value);

static void store_plainly(struct node **slot, struct node *value)
{
    *slot = value;
}

static void store(struct node **slot, struct node *value)
{
    STORE(*slot, value);
}

static void allocate(struct node **slot, struct node *value)
{
    (void)value;
    *slot = NEW(SIZE);
}

static void release(struct node **slot, struct node *value)
{
    *slot = NULL;
    free(value);
}

static void counted(path *take, struct node **slot, struct node *value)
{
    take(slot, value);
    __asm__ volatile(""); /* no tail call, which callgrind would take for the return */
}

static void count(const char *name, path *take, struct node **slot, struct node *value)
{
    __typeof__(counted) *volatile never_inlined = counted;
    puts(name);
    never_inlined(take, slot, value);
}

/* Every other block stays, so that no allocator sees a page fill or empty at each call. */
int main(void)
{
    HEAP_START();
    static struct node *kept[WARM_BLOCKS + CALLS];
    struct node *large = NEW(1 << 20), *node;
    for (int i = 0; i < WARM_BLOCKS; i++)
        allocate(&kept[i], NULL);
    for (int i = 0; i < CALLS; i++) {
        count("plain", store_plainly, &node, NULL);
        allocate(&kept[WARM_BLOCKS + i], NULL);
        count("allocate", allocate, &node, NULL);
        count("store_new", store, &node->next, large);
        count("store_other", store, &large->next, node);
        if (MUST_FREE)
            count("free", release, &node, node);
    }
    return 0;
}
