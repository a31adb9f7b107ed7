#include "workloads.h"

#include "interpreter.h"
#include "meter.h"
#include "object.h"

enum { LARGE_NODES = 500000, SMALL_NODES = 100, ROUNDS = 20000 };

/* A way to build a structure whose nodes hold the numbers from 1 to `size`, and to add them up. */
struct shape {
    void *(*build)(long size);
    long (*sum)(const void *structure);
};

static long churn(struct shape shape)
{
    long total = 0;
    for (int round = 0; round < ROUNDS; round++) {
        void *small = shape.build(SMALL_NODES);
        total += shape.sum(small);
        release(small);
    }
    return total;
}

/* A tracing collector keeps what a stack frame points to, so `large` has a frame of its own. */
static __attribute__((noinline)) long churn_beside_large(struct shape shape)
{
    void *large = shape.build(LARGE_NODES);
    long total = churn(shape);
    total += shape.sum(large);
    release(large); /* counting frees it all here, in one stall, or never */
    return total;
}

static long exercise(struct shape shape)
{
    long total = churn_beside_large(shape);
    return total + churn(shape);
}

/* tree has no cycle, so counting is enough. */

struct tree {
    struct object object;
    struct tree *left, *right, *parent;
    long number;
};

static struct tree *tree_new(long first, long last, struct tree *parent, bool knows_parent)
{
    if (first > last)
        return NULL;
    struct tree *tree = object_new(sizeof *tree, 3);
    tree->number = (first + last) / 2;
    if (knows_parent)
        SET(tree->parent, retain(parent));
    SET(tree->left, tree_new(first, tree->number - 1, tree, knows_parent));
    SET(tree->right, tree_new(tree->number + 1, last, tree, knows_parent));
    return tree;
}

static long tree_sum(const void *structure)
{
    const struct tree *tree = structure;
    if (!tree)
        return 0;
    meter_tick();
    return tree->number + tree_sum(tree->left) + tree_sum(tree->right);
}

static void *tree_build(long size)
{
    return tree_new(1, size, NULL, false);
}

long tree_workload(void)
{
    return exercise((struct shape){ tree_build, tree_sum });
}

/* parent-tree is the same tree, but each node and its parent hold each other. */

static void *parent_tree_build(long size)
{
    return tree_new(1, size, NULL, true);
}

long parent_tree_workload(void)
{
    return exercise((struct shape){ parent_tree_build, tree_sum });
}

/* ring is a list whose last node points to its first: one cycle through everything. */

struct ring {
    struct object object;
    struct ring *next;
    long number;
};

static void *ring_build(long size)
{
    struct ring *first = object_new(sizeof *first, 1);
    struct ring *last = first;
    first->number = 1;
    for (long number = 2; number <= size; number++) {
        SET(last->next, object_new(sizeof *last, 1));
        last = last->next;
        last->number = number;
    }
    SET(last->next, retain(first));
    return first;
}

static long ring_sum(const void *structure)
{
    const struct ring *first = structure;
    long total = first->number;
    for (const struct ring *node = first->next; node != first; node = node->next) {
        meter_tick();
        total += node->number;
    }
    return total;
}

long ring_workload(void)
{
    return exercise((struct shape){ ring_build, ring_sum });
}

/* closures makes cycles without meaning to. Each call of make-counter gets an environment that
 * holds the closure `add`, and that closure holds the environment. */

long closures_workload(void)
{
    return interpret("(define (make-counter count)"
                     "  (define (add step)"
                     "    (set! count (+ count step))"
                     "    count)"
                     "  add)"

                     "(define (counters size list)"
                     "  (if (= size 0)"
                     "      list"
                     "      (counters (- size 1) (cons (make-counter (- size 1)) list))))"

                     "(define (sum list total)"
                     "  (if list"
                     "      (sum (cdr list) (+ total ((car list) 1)))"
                     "      total))"

                     "(define (churn rounds total)"
                     "  (if (= rounds 0)"
                     "      total"
                     "      (churn (- rounds 1) (sum (counters 100 ()) total))))"

                     "(define large (counters 100000 ()))"
                     "(define total (sum large (churn 1500 0)))"
                     "(set! large ())"
                     "(churn 1500 total)");
}
