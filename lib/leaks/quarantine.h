/* Freed blocks that wait before they are used again.
 *
 * Once a slot is used again, a second free of it passes for the new block's, a write to it cannot
 * be told from a right one, and a dangling pointer to it hides the new block's leak. So the first
 * small blocks to be freed wait for good, which covers most short runs whole. Later ones wait their
 * turn in a ring for their size, and large ones in another.
 *
 * To the heap they are still allocated. The lists are roots, so no collection of any kind reclaims
 * a block that is on one. Only an atomic exchange takes a block off, so it leaves just once. */
#ifndef BESOM_LEAKS_QUARANTINE_H
#define BESOM_LEAKS_QUARANTINE_H

#include "heap/block.h"

/* A larger block must have given back the pages beyond so many bytes. */
#define QUARANTINE_RESIDENT_BYTES_MOST (4 * MIB)

/* At start-up. False if there is no memory, and then there is no quarantine. */
bool quarantine_create(bool keeps_first_for_good);

/* Returns the block whose turn has come, or NULL. */
void *quarantine_add_small(void *block, size_t size_class);

/* Calls `release` for each whose turn has come. */
void quarantine_add_large(const struct block *block, void (*release)(void *block));

/* While the program is stopped. */
void quarantine_visit(void (*visit)(const struct block *block));

/* Leaves them all to the collector. */
void quarantine_forget(void);

/* The lists, which lie inside a mapping. Empty if there are none. */
struct range quarantine_memory(void);

#endif
