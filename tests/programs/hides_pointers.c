/* hides_pointers xor|compress|leak|pin NODES GARBAGE_MIB
 * Builds a list whose links the collector cannot see, makes garbage, then walks and frees the
 * list. `leak` drops it instead, and `pin` pins each node of the XOR-linked list. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int besom_pin(const void *block) __attribute__((weak));

struct node {
    uintptr_t link;
    long value;
    char payload[32];
};

static bool compress;
static uintptr_t base; /* what compressed links are relative to */

static uintptr_t encode(struct node *previous, struct node *next)
{
    if (compress)
        return next ? (uint32_t)(((uintptr_t)next - base) / 16) : 0;
    return (uintptr_t)previous ^ (uintptr_t)next;
}

static struct node *decode(struct node *previous, uintptr_t link)
{
    if (compress)
        return link ? (struct node *)(base + link * 16) : NULL;
    return (struct node *)((uintptr_t)previous ^ link);
}

__attribute__((noinline)) static struct node *build(long count, bool pin)
{
    struct node *head = calloc(1, sizeof *head);
    base = (uintptr_t)head - ((uintptr_t)1 << 35);
    struct node *previous = NULL;
    for (struct node *node = head; node;) {
        struct node *next = --count > 0 ? calloc(1, sizeof *next) : NULL;
        if (pin && besom_pin(node) != 0)
            abort();
        node->link = encode(previous, next);
        node->value = 1;
        previous = node;
        node = next;
    }
    return head;
}

static long sum_and_free(struct node *node)
{
    long sum = 0;
    for (struct node *previous = NULL; node;) {
        struct node *next = decode(previous, node->link);
        sum += node->value;
        previous = node;
        free(node);
        node = next;
    }
    return sum;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    compress = strcmp(argv[1], "compress") == 0;
    struct node *head = build(atol(argv[2]), strcmp(argv[1], "pin") == 0);
    for (long left = atol(argv[3]) * 1024; left > 0; left--)
        memset(malloc(1024), 1, 1024);
    printf("%ld\n", strcmp(argv[1], "leak") == 0 ? 0 : sum_and_free(head));
    return 0;
}
