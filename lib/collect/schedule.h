/* Who takes the collection's next step, and when: the program's own threads, as they allocate, one
 * at a time. LOCK_COLLECTOR is always held with the program's signals blocked, because a handler
 * may call fork or exit, each of which can need it.
 *
 * A `spill` is where this thread's call_with_spill left the program's registers, or 0. Besom's own
 * frames lie below, with stale pointers in their unused slots, so a collection leaves them out:
 * with a spill, they may not hold a block across the call. */
#ifndef BESOM_COLLECT_SCHEDULE_H
#define BESOM_COLLECT_SCHEDULE_H

#include "os/lock.h"

/* Does a little of whatever is due. Call it, with no other lock held, before taking about that many
 * more bytes from the heap. */
void schedule_poll(size_t request, uintptr_t spill);

/* Counts bytes taken from the heap, for the `stress` option. */
void schedule_count(size_t bytes);

/* A whole collection, sweep included. 0, or an error number if it had to be skipped. */
int schedule_collect(bool young, uintptr_t spill);

/* The same for a caller that has its turn. */
int schedule_collect_in_turn(bool young);

/* The same, but it is left out if another thread is collecting. */
void schedule_collect_unless_busy(uintptr_t spill);

/* No collection starts or ends while the sum of these is above zero. */
void schedule_add_disables(int change);

/* Nor does one on a thread where this returns true. It is asked at each poll. */
void schedule_obey(bool (*objects)(void));

/* For the hook that replaces collections. The second notes a skip if they are forbidden. */
bool schedule_is_disabled(void);
bool schedule_may_pause(void);

/* For good. */
void schedule_forbid(const char *reason);
bool schedule_is_forbidden(void);

/* Whether a client of the libgc layer has called schedule_obey. */
bool schedule_has_client(void);

/* Why growth starts no collection now, or NULL. Any thread may ask, and Besom's own too. */
const char *schedule_held_reason(void);
#define SCHEDULE_DISABLED "the program has disabled collection"

#endif
