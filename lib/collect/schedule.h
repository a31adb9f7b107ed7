/* Running collections. The program's own threads do it, when they allocate, one at a time. */
#ifndef BESOM_COLLECT_SCHEDULE_H
#define BESOM_COLLECT_SCHEDULE_H

#include "os/lock.h"

/* Guards the collection in progress, the pacer, the statistics and the trace. Taken before the
 * annotations' and the heap's locks. */
extern struct lock collector_lock;

/* Take and release that lock, with the program's signals held back in between: a handler may call
 * fork or exit, each of which can need it. */
uint64_t collector_enter(void);
void collector_leave(uint64_t mask);

/* For a caller whose own thread may be what the holder waits for. False if it had to give up. */
bool collector_try_to_enter(uint64_t *mask);

/* Where this thread's call_with_spill left the program's registers, or 0. Besom's own frames lie
 * below, with stale pointers in their unused slots, so this thread's collections leave them out:
 * they may not hold a block across one. Every path to a collection sets it first, because a signal
 * handler may have jumped out of the last. */
extern THREAD_LOCAL uintptr_t entry_spill __attribute__((visibility("hidden")));

/* Does a little of whatever is due. Call it, with no other lock held, before taking about that many
 * more bytes from the heap. */
void collector_poll(size_t request);

/* Counts bytes taken from the heap, for the `stress` option. */
void collector_count(size_t bytes);

/* A whole collection, sweep included. 0, or an error number if it had to be skipped. */
int collector_collect(bool young);

/* An audit's check. It is left out if another thread is collecting. */
void collector_audit(void);

/* Returns idle memory to the OS if there is too much of it: a little, or more after a large
 * change. */
void collector_trim(size_t changed_bytes);

/* No collection starts or ends while the sum of these is above zero. The caller holds the lock. */
void collector_add_disables(int change);

/* Nor does one while this count, which the program changes without any call, is not zero. */
void collector_obey(const int *count);

/* For good. */
void collector_forbid(const char *reason);
bool collector_is_forbidden(void);

/* Calls `function` with the lock held, on the private stack, with all signals blocked. */
void collector_call(void (*function)(void));

#endif
