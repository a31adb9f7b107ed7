/* The lab's heap: real Besom blocks, known to the user by small numbers.
 *
 * Besom takes any word that looks like a pointer for one, so the lab has to take care that only the
 * user's roots and references keep a block alive. It passes ids around, holds a real pointer only
 * for the length of a call, and wipes the stack before each collection. */
#ifndef HEAP_LAB_BLOCKS_H
#define HEAP_LAB_BLOCKS_H

#include <stdbool.h>

enum {
    BLOCKS_MOST = 256,    /* at one time */
    IDS_MOST = 1000,      /* from one clearing of the heap to the next */
    REFERENCES_MOST = 14, /* from one block */
    NO_BLOCK = -1,
};

struct node {
    int id;
    int count; /* of the roots and references that lead here, while collecting by counts */
    struct node *references[REFERENCES_MOST]; /* NULL where unused */
};

/* The lab's only roots, by id. The collector finds them as it finds any global. */
extern struct node *roots[IDS_MOST];

/* NULL unless the block is allocated. */
struct node *node_of(int id);

/* The lowest id of an allocated block from `id` on, or NO_BLOCK. */
int blocks_next(int id);

#define FOR_EACH_BLOCK(id) \
    for (int id = blocks_next(0); (id) != NO_BLOCK; (id) = blocks_next((id) + 1))

int blocks_count(void);

/* The lowest id that has not been used. */
int blocks_fresh_id(void);
void blocks_use_ids_below(int id);

/* Frees every block, and lets the ids start again. */
void blocks_clear(void);

/* Allocating alone is not recorded, since a preset ages some blocks before it shows them. */
void block_allocate(int id);
void block_announce(int id);

void block_free(int id);

/* Strikes off a block that the collector is reclaiming. */
void block_forget(int id);

bool block_exists(int id);
bool block_is_old(int id);
bool block_is_root(int id);
bool block_is_full(int id);
bool block_refers_to(int from, int to);

/* These record what they do. */
void block_link(int from, int to);
void block_unlink(int from, int to);
void block_set_root(int id, bool is_root);

/* Zeroes the stack below the caller, where finished calls have left pointers. */
void wipe_stack(void);

#endif
