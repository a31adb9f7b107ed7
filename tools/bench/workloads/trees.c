/* Throughput: many short-lived binary trees beside one long-lived tree.
 * Usage: trees [DEPTH]. Prints a checksum that is the same on every heap. */
#include "heap.h"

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

static long count(const struct node *node)
{
    return node->left ? 1 + count(node->left) + count(node->right) : 1;
}

static void release(struct node *node)
{
    if (node->left) {
        release(node->left);
        release(node->right);
    }
    free(node);
}

int main(int argc, char **argv)
{
    HEAP_START();
    int max_depth = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 18;
    struct node *long_lived = build(max_depth);
    long total = 0;
    for (int depth = 4; depth <= max_depth; depth += 2) {
        for (long i = 1L << (max_depth - depth + 4); i > 0; i--) {
            struct node *tree = build(depth);
            total += count(tree);
            if (MUST_FREE)
                release(tree);
        }
    }
    printf("checksum %ld\n", total + count(long_lived));
    return 0;
}
