/* Stopping and resuming the program's other threads. */
#ifndef BESOM_WORLD_WORLD_H
#define BESOM_WORLD_WORLD_H

#include "arch/frame.h"
#include "os/lock.h"

#include <sys/types.h>

/* Takes that set of locks, and returns NULL once no other thread can run the program's code until
 * world_resume. No thread is stopped with a lock from LOCK_SITES on. Otherwise the locks are free
 * again, every thread is running, and the result says why. `patience` is for each lock.
 * One caller at a time, with the program's signals blocked. */
const char *world_stop(uint32_t locks_to_hold, uint64_t patience);
void world_resume(void);

/* The failure for a lock that stayed taken. */
extern const char world_lock_is_busy[];

/* The same, but the locks are then free, and the threads stay stopped until world_let_go. Meanwhile
 * world_stop and world_resume only take and give locks. */
const char *world_hold(uint32_t locks_left_free, uint64_t patience);
void world_let_go(void);

/* When the threads were first asked to stop. */
uint64_t world_stop_time(void);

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

/* While stopped: about how many other threads there are. */
size_t world_thread_count(void);

/* While stopped: false only if that thread has ended. */
bool world_has_thread(pid_t thread);

#endif
