/* How the cost of an allocation grows with the live heap: the same number of small trees is built
 * beside a live forest of any size, and every third one replaces a tree of the forest.
 * Usage: forest [LIVE_MIB [MILLION_ALLOCATIONS]]. */
#include "workload.h"

enum { DEPTH = 8, TREE_NODES = (2 << DEPTH) - 1 };

struct node {
    struct node *left, *right;
};

static struct node *build(int depth)
{
    struct node *left = depth ? build(depth - 1) : NULL;
    struct node *right = depth ? build(depth - 1) : NULL;
    struct node *node = NEW(sizeof *node);
    STORE(node->left, left);
    STORE(node->right, right);
    return node;
}

static long count_and_release(struct node *node)
{
    long count =
        node->left ? 1 + count_and_release(node->left) + count_and_release(node->right) : 1;
    if (MUST_FREE)
        free(node);
    return count;
}

int main(int argc, char **argv)
{
    HEAP_START();
    size_t trees = ((size_t)argument(argc, argv, 1, 16) << 20) / (TREE_NODES * sizeof(struct node));
    long steps = argument(argc, argv, 2, 60) * 1000000 / TREE_NODES;
    struct node **forest = NEW(trees * sizeof *forest);
    for (size_t i = 0; i < trees; i++)
        STORE(forest[i], build(DEPTH));

    uint64_t seed = FIRST_SEED;
    struct stopwatch watch = stopwatch_start();
    for (long step = 0; step < steps; step++) {
        struct node *tree = build(DEPTH);
        if (step % 3 == 0) {
            size_t slot = next_random(&seed) % trees;
            struct node *felled = forest[slot];
            STORE(forest[slot], tree);
            tree = felled;
        }
        if (count_and_release(tree) != TREE_NODES)
            abort();
        stopwatch_lap(&watch);
    }
    stopwatch_print(&watch);
    return 0;
}
