/* When an audit checks, and how much of the process's work its checks have missed. */
#ifndef BESOM_AUDIT_PACE_H
#define BESOM_AUDIT_PACE_H

#include "base/compiler.h"

/* Counts an allocation or a free, and says whether it is time for a check. */
bool audit_is_due(void);

/* False if the last one was skipped. */
bool audit_is_making_checks(void);

/* Checks were skipped for most of the process's work, which no later one makes up for. */
bool audit_has_missed_most(void);

/* A child is checked as often as a new program. */
void audit_reset_after_fork(void);

/* The caller of the rest holds the collector's lock. None makes a system call, and without an audit
 * they do no harm. */
void audit_note_check(bool leaves_condemned);
void audit_note_skip(const char *reason);
void audit_note_disabled(void);

/* After each attempt at a check. */
void audit_end_check(uint64_t duration);

#endif
