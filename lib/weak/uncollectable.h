/* libgc's uncollectable objects, which are roots until they are freed. A program may have millions,
 * so each gets one bit and no annotation record. All of it is guarded by LOCK_ANNOTATIONS. */
#ifndef BESOM_WEAK_UNCOLLECTABLE_H
#define BESOM_WEAK_UNCOLLECTABLE_H

#include "mark/marker.h"

/* Takes the lock. False if there is no memory. */
bool uncollectable_add(uintptr_t block);

/* A quick hint, without the lock. */
bool uncollectable_exist(void);

/* With the lock held. */
void uncollectable_remove(uintptr_t block);
void uncollectable_visit(void (*visit)(uintptr_t block));

/* In a pause: marks them all, or only those added since the last call. */
void uncollectable_mark(struct marker *marker, bool only_recent);

#endif
