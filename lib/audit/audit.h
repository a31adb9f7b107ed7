/* besom audit: finds blocks that a collection would wrongly reclaim.
 *
 * A check is a full collection that condemns the unreachable blocks in place of sweeping them. One
 * that the program later frees, changes or points to again was live, behind a hidden pointer.
 * Reading leaves no trace, so a block is also taken for live if a word that only just fails to keep
 * it can mean nothing else: a pointer to its end, or one deep into it with a tag. */
#ifndef BESOM_AUDIT_AUDIT_H
#define BESOM_AUDIT_AUDIT_H

#include "heap/block.h"

/* Any thread may ask. The caller of the rest holds the collector's lock. */
bool audit_has_condemned(void);

/* In a check's pause, once marking is complete. */
void audit_inspect(void);

/* The program is freeing a condemned block. */
void audit_note_free(const struct block *block);

/* Besom itself has put this address on a stack, where finding it proves nothing. */
void audit_note_own_pointer(uintptr_t address);

#endif
