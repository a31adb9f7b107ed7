/* Drives the objects of demos/refcount-vs-tracing. Link with --wrap=calloc and --wrap=free.
 *
 *   uses_demo_objects                    obeys steps of three bytes from standard input, under the
 *                                        cycle detector, and writes how many objects each leaves
 *   uses_demo_objects STRATEGY PROGRAM   prints a Lisp program's value and the objects left */
#include "../../demos/refcount-vs-tracing/cycles.h"
#include "../../demos/refcount-vs-tracing/interpreter.h"
#include "../../demos/refcount-vs-tracing/meter.h"

#include <stdio.h>
#include <stdlib.h>

enum step { PREPEND, KEEP, LINK_LEFT, LINK_RIGHT, COPY };

struct node {
    struct object object;
    struct node *left, *right;
};

static int objects;

void *__real_calloc(size_t count, size_t size);
void __real_free(void *block);

void *__wrap_calloc(size_t count, size_t size)
{
    objects++;
    return __real_calloc(count, size);
}

void __wrap_free(void *block)
{
    objects--;
    __real_free(block);
}

static void prepend(struct node **list)
{
    struct node *node = object_new(sizeof *node, 2);
    SET(node->left, retain(*list));
    SET(*list, node);
}

static void obey_steps(void)
{
    static struct node *roots[256], *kept;
    for (unsigned char step[3]; fread(step, sizeof step, 1, stdin);) {
        struct node **root = &roots[step[1]], *other = roots[step[2]];
        if (step[0] == PREPEND)
            prepend(root);
        else if (step[0] == KEEP)
            prepend(&kept);
        else if (step[0] == COPY)
            SET(*root, retain(other));
        else if (step[0] == LINK_LEFT && *root)
            SET((*root)->left, retain(other));
        else if (step[0] == LINK_RIGHT && *root)
            SET((*root)->right, retain(other));
        fwrite(&objects, sizeof objects, 1, stdout);
    }
}

int main(int count, char **arguments)
{
    meter_prepare();
    meter_start();
    strategy = count == 1 ? REFCOUNT_CYCLES : (enum strategy)strtol(arguments[1], NULL, 10);
    if (strategy_counts())
        besom_disable();
    if (count == 1) {
        obey_steps();
        return 0;
    }
    long value = interpret(arguments[2]);
    cycles_collect(OLDEST);
    printf("%ld %d\n", value, objects);
    return 0;
}
