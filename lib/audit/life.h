/* The life of an audited process: it gets a last check however it ends, where that is possible.
 * Without an audit each call does nothing. */
#ifndef BESOM_AUDIT_LIFE_H
#define BESOM_AUDIT_LIFE_H

#include <stdbool.h>

/* Once the options are known. The first is only for an audit. */
void audit_observe(void);
void audited_start(void);

/* From the library's constructor. */
void audited_prepare(void);

void audited_reset_after_fork(void);

/* Before the allocator's work: a signal that may end the program waits, since the last check needs
 * the heap's locks. */
bool audited_hold_off(void);

/* From the library's destructor. */
void audited_exit(void);

/* The process is about to end in another way, or to become another program. Async-signal-safe. */
void audited_finish(void);

/* It did not, after all. */
void audited_continue(void);

#endif
