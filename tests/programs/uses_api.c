/* Uses all of besom.h, in the common part of C99 and C++, and prints "ok". Collections strike in
 * the middle of the optimised inline paths: one thread makes them while the other builds trees. */
#include <besom.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
#define AS(type, value) static_cast<type>(value)
#else
#define AS(type, value) (value)
#endif

#define EXPECT(condition) ((condition) ? (void)0 : give_up(#condition))

enum { TREES = 64, DEPTH = 7, COLLECTIONS = 150 };

struct node;

struct children {
    struct node *left, *right;
};

struct node {
    struct children children;
    int *depth;
};

static int finalized, finished;

static void give_up(const char *condition)
{
    fprintf(stderr, "expected %s\n", condition);
    exit(1);
}

static struct node *build(int depth)
{
    struct node *node = AS(struct node *, besom_alloc_tracked(sizeof *node));
    EXPECT(node && !node->depth);
    BESOM_WRITE(node->depth, AS(int *, besom_alloc_data(sizeof(int))));
    *node->depth = depth;
    if (depth % 2) {
        BESOM_WRITE(node->children.left, build(depth - 1));
        BESOM_WRITE(node->children.right, build(depth - 1));
    } else if (depth > 0) {
        struct children both;
        both.left = build(depth - 1);
        both.right = build(depth - 1);
        BESOM_WRITE(node->children, both);
    } else {
        BESOM_WRITE(node->children.left, NULL);
    }
    return node;
}

static void check(const struct node *node, int depth)
{
    EXPECT(node && node->depth && *node->depth == depth);
    if (depth > 0) {
        check(node->children.left, depth - 1);
        check(node->children.right, depth - 1);
    }
}

static void *keep_collecting(void *unused)
{
    for (int i = 0; i < COLLECTIONS; i++)
        EXPECT((i % 16 ? besom_collect_young() : besom_collect()) == 0);
    __atomic_store_n(&finished, 1, __ATOMIC_RELAXED);
    return unused;
}

static void grow_trees(void)
{
    struct node **trees = AS(struct node **, besom_alloc_tracked(TREES * sizeof *trees));
    pthread_t collector;
    for (int i = 0; i < TREES; i++)
        BESOM_WRITE(trees[i], build(DEPTH));
    EXPECT(pthread_create(&collector, NULL, keep_collecting, NULL) == 0);
    for (int i = 0; !__atomic_load_n(&finished, __ATOMIC_RELAXED); i = (i + 1) % TREES) {
        struct node *tree = build(DEPTH);
        check(trees[i], DEPTH);
        besom_copy(&trees[i], &tree, sizeof tree);
    }
    EXPECT(pthread_join(collector, NULL) == 0);
}

static void count_finalized(void *block, void *data)
{
    EXPECT(block && data == &finalized);
    finalized++;
}

static void use_the_rest(void)
{
    struct besom_stats stats;
    char *block = AS(char *, besom_alloc_aligned(BESOM_TRACKED, 256, 100));
    void *(*by_address)(size_t) = besom_alloc;
    besom_weak *weak = besom_weak_new(block);
    besom_disable();
    for (int i = 0; i < 100; i++)
        EXPECT(besom_set_finalizer(i % 2 ? besom_alloc(24) : by_address(24), count_finalized,
                                   &finalized) == 0);
    besom_enable();
    besom_write_begin(block, 100);
    besom_write_end(block, 100);
    EXPECT(besom_pin(block) == 0 && besom_collect() == 0 && besom_is_old(block));
    besom_unpin(block);
    EXPECT(besom_base(block + 99) == block && besom_weak_get(weak) == block);
    free(block);
    EXPECT(besom_weak_get(weak) == NULL);
    /* Stale pointers on the stack may keep a few. */
    EXPECT(besom_run_finalizers() > 50 && finalized > 50);
    EXPECT(besom_get_stats(&stats, sizeof stats) == sizeof stats);
    EXPECT(stats.collections_young > 0 && stats.reclaimed_bytes > 0);
    EXPECT(strcmp(besom_version(), BESOM_VERSION) == 0);
}

int main(void)
{
    grow_trees();
    use_the_rest();
    return puts("ok") < 0;
}
