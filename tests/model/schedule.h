/* The table of operations against phases: what is still to be tried where, and what has been. */
#ifndef MODEL_SCHEDULE_H
#define MODEL_SCHEDULE_H

#include "stepper.h"

/* Asks for each operation to be done several times in each stage of this collection. Once one
 * block has been guarded the collector takes other paths, so those operations can wait.
 */
void schedule_add(enum collection collection, bool may_guard_blocks);

bool schedule_is_done(enum collection collection);

/* Tries one of the operations that are still wanted in this stage, if there is any. */
void schedule_operate(enum collection collection, enum stage stage);

/* A line for each operation and phase: the count, the phase and the operation, between tabs. */
void schedule_print(void);

#endif
