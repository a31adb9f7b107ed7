/* Start-up, fork and exit. */
#ifndef BESOM_PROCESS_PROCESS_H
#define BESOM_PROCESS_PROCESS_H

#include "os/readiness.h"

/* Besom's handlers must be the first registered, so that they lock last and unlock first: those of
 * other libraries may allocate. */
void process_register_fork_handlers(void);

/* After a fork that ran no handlers. */
void process_become_child_unprepared(void);

/* Whether the library's constructor has run. */
bool process_has_loaded(void);

#endif
