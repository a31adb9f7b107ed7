/* besom audit: finds blocks that a collection would wrongly reclaim.
 *
 * A check is a full collection that condemns the unreachable blocks in place of sweeping them. One
 * that the program later frees, changes or points to again was live, behind a hidden pointer. */
#ifndef BESOM_OBSERVE_AUDIT_H
#define BESOM_OBSERVE_AUDIT_H

#include "heap/block.h"

/* Counts an allocation or a free, and says whether it is time for a check. Any thread may ask. */
bool audit_is_due(void);

/* The caller of the rest holds the collector's lock. */
void audit_open(void);

/* In a check's pause, once marking is complete. */
void audit_inspect(void);
void audit_end_check(bool completed, uint64_t duration);

/* The program is freeing a condemned block. */
void audit_note_free(const struct block *block);

/* Besom itself has put this address on a stack, where finding it proves nothing. Under the
 * collector's lock. */
void audit_note_own_pointer(uintptr_t address);

#endif
