#include "blocks.h"

#include "recording.h"

#include <besom.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

enum { WIPED_BYTES = 32768 };

struct node *roots[IDS_MOST];

/* Each address is negated, so that the collector does not take this table for roots. */
static uintptr_t hidden[IDS_MOST];
static int fresh_id;

struct node *node_of(int id)
{
    return (struct node *)-hidden[id];
}

int blocks_next(int id)
{
    for (; id < fresh_id; id++)
        if (block_exists(id))
            return id;
    return NO_BLOCK;
}

int blocks_count(void)
{
    int count = 0;
    FOR_EACH_BLOCK(id)
        count++;
    return count;
}

int blocks_fresh_id(void)
{
    return fresh_id;
}

void blocks_use_ids_below(int id)
{
    if (id > fresh_id)
        fresh_id = id;
}

void blocks_clear(void)
{
    if (fresh_id > 0)
        record((struct step){ .type = STEP_CLEAR });
    FOR_EACH_BLOCK(id) {
        roots[id] = NULL;
        block_free(id);
    }
    fresh_id = 0;
}

/* Tracked blocks promise to use the write barrier. That is how a young collection knows which old
 * blocks to look at. */
void block_allocate(int id)
{
    struct node *node = besom_alloc_tracked(sizeof *node);
    if (!node)
        err(EXIT_FAILURE, "cannot allocate a block");
    node->id = id;
    hidden[id] = -(uintptr_t)node;
    blocks_use_ids_below(id + 1);
}

void block_announce(int id)
{
    record((struct step){ .type = STEP_ALLOCATE, .block = id, .old = block_is_old(id) });
}

void block_free(int id)
{
    free(node_of(id));
    block_forget(id);
}

void block_forget(int id)
{
    hidden[id] = 0;
}

bool block_exists(int id)
{
    return hidden[id] != 0;
}

bool block_is_old(int id)
{
    return besom_is_old(node_of(id));
}

bool block_is_root(int id)
{
    return roots[id] != NULL;
}

/* The place in the block that holds `target`, or NULL. */
static struct node **find_slot(int id, const struct node *target)
{
    struct node *node = node_of(id);
    for (int slot = 0; slot < REFERENCES_MOST; slot++)
        if (node->references[slot] == target)
            return &node->references[slot];
    return NULL;
}

bool block_is_full(int id)
{
    return find_slot(id, NULL) == NULL;
}

bool block_refers_to(int from, int to)
{
    return find_slot(from, node_of(to)) != NULL;
}

void block_link(int from, int to)
{
    BESOM_WRITE(*find_slot(from, NULL), node_of(to));
    record((struct step){ .type = STEP_LINK, .from = from, .block = to });
}

void block_unlink(int from, int to)
{
    BESOM_WRITE(*find_slot(from, node_of(to)), NULL);
    record((struct step){ .type = STEP_UNLINK, .from = from, .block = to });
}

void block_set_root(int id, bool is_root)
{
    roots[id] = is_root ? node_of(id) : NULL;
    record((struct step){ .type = is_root ? STEP_ROOT : STEP_UNROOT, .block = id });
}

__attribute__((noinline)) void wipe_stack(void)
{
    char below[WIPED_BYTES];
    explicit_bzero(below, sizeof below);
}
