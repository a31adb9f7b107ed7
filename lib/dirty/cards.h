/* The card table that the write barrier dirties: one byte for 512 bytes of address space. It wraps
 * around, so the barrier needs no test, and addresses 8 GiB apart share a card. */
#ifndef BESOM_DIRTY_CARDS_H
#define BESOM_DIRTY_CARDS_H

#include "base/compiler.h"

#define CARD_SHIFT 9
#define CARD_BYTES ((size_t)1 << CARD_SHIFT)

/* Must succeed before a tracked block exists. Until then the barrier writes to a dummy. */
bool cards_install(void);
bool cards_are_installed(void);

void cards_dirty(struct range range);

/* Cleans the cards of a page-aligned range, and visits all the heap's memory under those that were
 * dirty, never across a span's edge. A store that it misses leaves its card dirty. */
void cards_harvest(struct range range, range_visitor *visit, void *context);

#endif
