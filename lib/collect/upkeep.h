/* What is due by the clock, or on request, and not by the heap's growth. There is no timer: threads
 * look in as they allocate, or come back from a wait. So a process that sleeps is never woken. */
#ifndef BESOM_COLLECT_UPKEEP_H
#define BESOM_COLLECT_UPKEEP_H

#include "base/compiler.h"

/* Any thread may ask, at any time. It makes no system call. */
bool upkeep_is_due(void);

/* If so. The first is for the allocator, with no lock held. The second is async-signal-safe, and
 * leaves errno alone. */
void upkeep_visit(uintptr_t spill);
void upkeep_visit_after_wait(void);

/* At start-up: `function` is called in a turn each time that the heap has grown by a quarter, and
 * about once a second while it is large. */
void upkeep_watch_size(void (*function)(void));

/* malloc_trim's collection, unless it has had its share. */
void upkeep_collect_for_trim(uintptr_t spill);

/* In a turn: starts an errand that somebody is waiting for. */
void upkeep_request_errand(void);

/* In a turn: whether that is still under way; and why it ended early, or NULL. */
bool upkeep_has_request(void);
const char *upkeep_request_failure(void);

/* In a turn of a thread of Besom's own: works at that errand, unless the program does.
 * `handler_frame` is as in struct caller. */
void upkeep_stand_in(const volatile uintptr_t *handler_frame);

/* In such a turn: drops any marking that is under way. False if it had better be tried again. */
bool upkeep_drop_marking(void);

void upkeep_reset_after_fork(void);

#endif
