/* verify=on: a check that marking lost nothing.
 *
 * If no root and no marked block points to an unmarked block, then a full, stopped mark could reach
 * nothing that this one missed. The exception is a stale word, which points to a block allocated
 * since it was last scanned. So a word is excused if it pointed to no block then, or lay in a dead
 * part of a stack; and any word is if its target's memory has been freed and used again unseen. */
#ifndef BESOM_MARK_VERIFY_H
#define BESOM_MARK_VERIFY_H

#include "mark/marker.h"
#include "mark/retrace.h"
#include "os/lock.h"

/* NULL, or hears of a block that would be lost, just before the abort. Set at start-up. */
extern void (*verify_before_abort)(const struct reference *reference, const struct block *lost);

/* At start-up. */
void verify_init(void);

/* In the pause that starts concurrent marking, which passes over the dead parts of stacks. */
void verify_note_dead_stacks(void);

/* A scan_observer for concurrent marking: remembers the dangling words. */
void verify_observe(struct range memory, uintptr_t origin, bool aligned_only);

/* In the pause that ends any marking. Aborts with a message if a block would be lost. */
void verify_marks(void);

/* Whether the next check only learns which words dangle. It must, after blocks have been marked
 * unseen; but not if it follows a full marking of memory that has stood still. */
void verify_excuse_next(bool excuses);

void verify_reset_after_fork(void);

#endif
