/* The card table that the write barrier dirties: one byte for 512 bytes of address space. It wraps
 * around, so the barrier needs no test, and addresses 8 GiB apart share a card. */
#ifndef BESOM_HEAP_CARDS_H
#define BESOM_HEAP_CARDS_H

#include "base/compiler.h"

#define CARD_SHIFT 9
#define CARD_BYTES ((size_t)1 << CARD_SHIFT)

/* Must succeed before a tracked block exists. Until then the barrier writes to a dummy. */
bool cards_install(void);

void cards_dirty(struct range range);

/* Cleans every card, and visits the heap's memory under those that were dirty. A store whose card
 * it misses dirties that card again. `visit` may be NULL. One caller at a time. */
void cards_harvest(range_visitor *visit, void *context);

#endif
