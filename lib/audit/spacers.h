/* An audit gives each block the class that a plain run would, so the same rules keep it. But where
 * a block can fill its slot, a pointer to the next could keep it by luck, and its end could not be
 * told from that block's start. So in those classes every other slot is a spacer, for good:
 * condemned, with no label, and never watched. */
#ifndef BESOM_AUDIT_SPACERS_H
#define BESOM_AUDIT_SPACERS_H

#include "heap/block.h"

/* Whether a slot that has just been taken must become one. If so, describes it. */
bool spacer_is_due(void *slot, struct block *spacer);
void spacer_make(const struct block *spacer);

/* Whether no block can start where this one ends. */
bool spacer_follows(const struct block *block);

/* The same, and a pointer to its end from another block does not keep it. */
bool spacer_tells_of_end(const struct block *block);

#endif
