/* Follows the blocks that the program has lost, to see that collections reclaim them. */
#ifndef MODEL_GARBAGE_H
#define MODEL_GARBAGE_H

#include "shadow.h"
#include "stepper.h"

void garbage_init(void);
void garbage_add(const struct place *block);

/* An address that is handed out again shows that its last block was reclaimed. */
void garbage_note_allocation(const void *start);

/* Before a collection's first pause, and after its sweep. */
void garbage_expect(enum collection collection);
void garbage_account(enum collection collection);

/* Ends the run if that sort of collection has kept too much of any sort of block. */
void garbage_check(enum collection collection);

#endif
