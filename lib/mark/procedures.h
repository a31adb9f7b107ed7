/* Blocks whose pointers a procedure of the program's finds.
 *
 * A procedure may read memory outside its block, whose changes nothing tracks, and may count on the
 * program's threads standing still, and on libc's thread-local state. So it is called only in a
 * pause, only by the collecting thread, and what it found in an earlier pause counts for nothing:
 *
 *   - A marker that may not call the procedure of a block that it has marked records a debt.
 *   - A pause that inherits marks, as a young or a last one does, starts in debt.
 *   - No marking ends in debt. That is paid by calling the procedure of every marked block. It is
 *     struck off first, so a block marked meanwhile is either seen or makes a new one.
 *
 * So when marking ends, each marked block's procedure has run in that same pause. The price is a
 * pause in proportion to the number of such blocks. */
#ifndef BESOM_MARK_PROCEDURES_H
#define BESOM_MARK_PROCEDURES_H

#include "heap/block.h"
#include "mark/marker.h"

/* Around each pause of a collection, with the collecting thread's marker. */
void procedures_enter_pause(struct marker *marker, bool inherits_marks);
void procedures_leave_pause(void);

/* Any marker: the block, which has a procedure, is marked. */
void procedures_meet(struct marker *marker, const struct block *block);

/* With the work finished: pays the debt, if there is one and this is a pause. True if it did. */
bool procedures_pay(void);

#endif
