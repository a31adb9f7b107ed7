/* Built at -O0, it leaves a heap of known shape. The argument is the depth of its tree. */
#include <stdlib.h>

struct node {
    struct node *next, *other;
};

struct node *cache, *tree;

static struct node *push(struct node *list, size_t size)
{
    struct node *node = calloc(1, size);
    node->next = list;
    return node;
}

static void *make_payload(void)
{
    return malloc(5000);
}

static void fill_cache(void)
{
    cache = push(NULL, 24);
    cache->other = make_payload();
    for (int entry = 0; entry < 999; entry++)
        cache = push(cache, 24);
}

static struct node *grow_tree(int depth)
{
    struct node *node = calloc(1, sizeof *node);
    if (depth > 1) {
        node->next = grow_tree(depth - 1);
        node->other = grow_tree(depth - 1);
    }
    return node;
}

static void lose_list(void)
{
    struct node *list = NULL;
    for (int entry = 0; entry < 10; entry++)
        list = push(list, 100);
}

static void lose_ring(void)
{
    struct node *first = push(NULL, 64);
    first->next = push(first, 64);
}

int main(int argc, char **argv)
{
    lose_list();
    lose_ring();
    fill_cache();
    tree = grow_tree(atoi(argv[argc - 1]));
    return 0;
}
