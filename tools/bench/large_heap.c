/* Builds a heap for timing the analysis of its snapshot: large_heap list|tree|graph COUNT.
 * The nodes are linked in random order, so that following a pointer misses the cache. Half of them
 * are one structure that stays reachable, and half another that is lost. */
#include <stdlib.h>
#include <string.h>

struct node {
    struct node *links[3];
};

struct node *kept;

static size_t random_below(size_t bound)
{
    static unsigned short state[3];
    return (size_t)nrand48(state) % bound;
}

static void link_node(struct node **nodes, size_t count, size_t index, const char *shape)
{
    size_t targets[3] = { index + 1, index - 1, count };
    if (strcmp(shape, "tree") == 0) {
        targets[0] = 2 * index + 1;
        targets[1] = 2 * index + 2;
    } else if (strcmp(shape, "graph") == 0) {
        targets[1] = random_below(count);
        targets[2] = random_below(count);
    }
    for (size_t link = 0; link < 3; link++)
        nodes[index]->links[link] = targets[link] < count ? nodes[targets[link]] : NULL;
}

__attribute__((noinline)) static struct node *build(const char *shape, size_t count)
{
    struct node **nodes = calloc(count, sizeof *nodes);
    for (size_t index = 0; index < count; index++) {
        size_t other = random_below(index + 1);
        nodes[index] = nodes[other];
        nodes[other] = malloc(sizeof(struct node));
    }
    for (size_t index = 0; index < count; index++)
        link_node(nodes, count, index, shape);
    struct node *first = nodes[0];
    free(nodes);
    return first;
}

int main(int argc, char **argv)
{
    size_t half = argc == 3 ? strtoul(argv[2], NULL, 10) / 2 : 0;
    if (!half)
        return EXIT_FAILURE;
    kept = build(argv[1], half); /* NOLINT(clang-analyzer-unix.Malloc) */
    kept = build(argv[1], half);
    return EXIT_SUCCESS;
}
