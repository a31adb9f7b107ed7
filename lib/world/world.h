/* Stopping and resuming the program's other threads. */
#ifndef BESOM_WORLD_WORLD_H
#define BESOM_WORLD_WORLD_H

#include "arch/frame.h"
#include "base/compiler.h"

#include <sys/types.h>

/* Returns NULL once no other thread can run the program's code until world_resume. Otherwise
 * every thread is running again, and the result says why they could not all be stopped.
 * One caller at a time, with all signals blocked. */
const char *world_stop(void);
void world_resume(void);

/* While stopped: visits memory that holds each other thread's registers and stack pointer. */
void world_visit_registers(range_visitor *visit, void *context);

/* While stopped: visits the innermost frame of each other thread. */
void world_visit_frames(void (*visit)(struct frame frame));

struct stopped_thread {
    pid_t id;
    const ucontext_t *context; /* its registers if a signal has stopped it, or NULL */
    uintptr_t spill;           /* otherwise, where it has pushed them */
};

/* While stopped: visits each other thread of the program's. */
void world_visit_threads(void (*visit)(const struct stopped_thread *thread, void *context),
                         void *context);

/* While stopped: false only if that thread has ended. */
bool world_has_thread(pid_t thread);

/* In the child of a fork, before it does anything else. */
void world_reset_after_fork(void);

#endif
