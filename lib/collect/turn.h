/* A turn at the collector: LOCK_COLLECTOR held, the program's signals blocked, on the private
 * stack. For a thread of the program all of it is a stall, the wait for the lock included. */
#ifndef BESOM_COLLECT_TURN_H
#define BESOM_COLLECT_TURN_H

#include "base/compiler.h"

struct task {
    void (*run)(struct task *task);
    uintptr_t spill; /* see schedule.h */
    size_t request;
    bool young;
    int error;
};

/* Called at the end of each turn. NULL, or set at start-up. */
extern void (*turn_ended)(void);

void turn_take(struct task *task);
void turn_take_unless_busy(struct task *task);

/* For Besom's own bookkeeping, which counts as no stall. */
void turn_call(void (*function)(void));

/* For a thread of Besom's own, which has the lock already. `handler_frame` is as in struct caller.
 */
void turn_run_aside(struct task *task, const volatile uintptr_t *handler_frame);

#endif
