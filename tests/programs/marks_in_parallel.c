/* Long lists with side branches give markers one item at a time to hand each other, so that one
 * often finds the pool empty while another is still at work. Fails if a live block is lost. */
#include <besom.h>
#include <stdio.h>

enum { LISTS = 2, NODES = 60000, COLLECTIONS = 150 };

struct node {
    struct node *next;
    void *before, *after;
};

static struct node *heads[LISTS];
static besom_weak *tails[LISTS];

int main(void)
{
    for (int list = 0; list < LISTS; list++) {
        for (int i = 0; i < NODES; i++) {
            struct node *node = besom_alloc(sizeof *node);
            *node = (struct node){ heads[list], besom_alloc(16), besom_alloc(16) };
            heads[list] = node;
            if (i == 0)
                tails[list] = besom_weak_new(node);
        }
    }
    for (int i = 0; i < COLLECTIONS; i++) {
        if (besom_collect() != 0 || !besom_weak_get(tails[0]) || !besom_weak_get(tails[1])) {
            printf("collection %d failed, or lost the end of a list\n", i);
            return 1;
        }
    }
    return 0;
}
