/* besom audit: finds blocks that a collection would wrongly reclaim.
 *
 * A check is a full collection that condemns the unreachable blocks in place of sweeping them. One
 * that the program later frees, changes or points to again was live, behind a hidden pointer. */
#ifndef BESOM_OBSERVE_AUDIT_H
#define BESOM_OBSERVE_AUDIT_H

#include "heap/block.h"

/* Counts an allocation or a free, and says whether it is time for a check. Any thread may ask. */
bool audit_is_due(void);

bool audit_has_condemned(void);

/* Checks were skipped for most of the process's work, which no later one makes up for. */
bool audit_has_missed_most(void);

/* A child is checked as often as a new program. */
void audit_reset_after_fork(void);

/* The caller of the rest holds the collector's lock. */

/* In a check's pause, once marking is complete. */
void audit_inspect(void);

/* After each attempt at a check. */
void audit_end_check(uint64_t duration);

/* These make no system call, and do nothing without an audit. */
void audit_note_skip(const char *reason);
void audit_note_disabled(void);

/* The program is freeing a condemned block. */
void audit_note_free(const struct block *block);

/* Besom itself has put this address on a stack, where finding it proves nothing. Under the
 * collector's lock. */
void audit_note_own_pointer(uintptr_t address);

#endif
