/* An errand: one full collection, begun after it was asked for, and then the return of all free
 * memory to the OS. It goes in slices, so it stalls nobody for long. The caller has a turn, unless
 * a call says otherwise. */
#ifndef BESOM_COLLECT_ERRAND_H
#define BESOM_COLLECT_ERRAND_H

#include "base/compiler.h"

/* Takes the place of any that is under way. */
void errand_start(bool collects);

/* Works until the deadline, or until there is only waiting to do. */
void errand_advance(uint64_t deadline);

void errand_give_up(const char *reason);

/* Any thread may ask these. The second is why the last one ended early, or NULL. */
bool errand_is_pending(void);
const char *errand_failure(void);

#endif
