/* verify=on: a check that marking lost nothing.
 *
 * If no root and no marked block points to an unmarked block, then a full, stopped mark could reach
 * nothing that this one missed. The exception is a dangling word, or an integer, that pointed to no
 * block when it was last scanned and whose target has been allocated since. Such words are
 * remembered and excused. For that to hold, a freed slot is not reused before the next sweep. */
#ifndef BESOM_COLLECT_VERIFY_H
#define BESOM_COLLECT_VERIFY_H

#include "collect/marker.h"
#include "os/lock.h"

/* A marker thread holds this whenever it uses metadata. */
extern struct lock verify_lock;

/* A scan_observer for concurrent marking: remembers the dangling words. */
void verify_observe(struct range memory, uintptr_t origin, bool aligned_only);

/* In the pause that ends any marking. Aborts with a message if a block would be lost. */
void verify_marks(void);

void verify_reset_after_fork(void);

#endif
