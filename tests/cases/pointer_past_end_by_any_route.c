/* Blocks from every call of the malloc family are held only by pointers one past their ends, in a
 * list that leaks as it goes, so that its size comes to be padded on the way. */
#include "case.h"
#include <malloc.h>

enum { SIZE = 64, ROUTES = 5, NODES = 20000 };

struct node {
    char *previous_end;
    size_t previous_size;
    unsigned char payload[];
};

static char *volatile *volatile last_end;
static size_t last_size;

NOINLINE static struct node *node_new(unsigned route, size_t *size)
{
    struct node *node = route == 0   ? malloc(SIZE)
                        : route == 1 ? calloc(SIZE / 8, 8)
                        : route == 2 ? aligned_alloc(SIZE, SIZE)
                        : route == 3 ? realloc(malloc(SIZE - 5), SIZE)
                                     : malloc(SIZE - 5);

    CHECK(node != NULL);
    *size = route == 4 ? malloc_usable_size(node) : SIZE;
    return disguise(node);
}

NOINLINE static void append(unsigned id)
{
    size_t size;
    char *start = (char *)node_new(id % ROUTES, &size);
    struct node *node = disguise(start);

    *node = (struct node){ *last_end, last_size };
    fill(node->payload, size - sizeof *node, id);
    *last_end = start + size;
    last_size = size;
}

int main(void)
{
    last_end = calloc(1, 24);
    for (unsigned id = 0; id < NODES; id++) {
        append(id);
        for (int i = 0; i < 40; i++)
            memset(must_alloc(SIZE), 0x5d, SIZE);
    }
    churn();
    char *end = *last_end;
    for (size_t id = NODES, size = last_size; id-- > 0;) {
        struct node *node = disguise(end - size);
        verify(node->payload, size - sizeof *node, id);
        end = node->previous_end;
        size = node->previous_size;
    }
    return pass();
}
