/* Parking one thread for as long as the program likes, as libgc's GC_suspend_thread does.
 *
 * The thread waits in the handler of the stop signal, and unblocks that there, so a pause stops it
 * like any other. Whoever parks it holds every lock that a thread can hold with that signal
 * unblocked, so it parks with none. */
#ifndef BESOM_WORLD_PARKING_H
#define BESOM_WORLD_PARKING_H

#include "base/compiler.h"

#include <sys/types.h>

/* Zeroed at first. It must last as long as the thread. */
struct parking {
    _Atomic uint32_t state; /* both threads wait on it */
};

/* Returns once that other thread is parked, or has ended. False if it cannot be signalled. */
bool parking_begin(pid_t thread, struct parking *parking);
void parking_end(struct parking *parking);

/* For the handler. */
void parking_wait(struct parking *parking);

#endif
