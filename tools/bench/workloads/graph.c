/* A heap for the leak hunter to analyse: a table of chains whose nodes also point at random older
 * nodes, and a tenth as much again lost, half in lists and half in rings.
 * Usage: graph [MILLION_BLOCKS]. */
#include "workload.h"

enum { CHAIN_NODES = 10 };

struct node {
    struct node *next, *related;
};

static struct node **volatile table;

__attribute__((noinline)) static struct node *chain_new(struct node *related, int is_ring)
{
    struct node *head = NULL, *tail = NULL;
    for (int i = 0; i < CHAIN_NODES; i++) {
        struct node *node = malloc(sizeof *node + 8);
        *node = (struct node){ head, related };
        head = node;
        tail = tail ? tail : node;
    }
    if (is_ring)
        tail->next = head;
    return head;
}

int main(int argc, char **argv)
{
    size_t chains = (size_t)argument(argc, argv, 1, 10) * 1000000 / CHAIN_NODES, kept = 0;
    uint64_t seed = FIRST_SEED;
    table = calloc(chains, sizeof *table);
    for (size_t i = 0; i < chains; i++) {
        struct node *related = kept ? table[next_random(&seed) % kept]->next : NULL;
        struct node *chain = chain_new(related, i % 22 == 21);
        if (i % 11 != 10)
            table[kept++] = chain;
    }
    return 0;
}
