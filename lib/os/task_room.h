/* Threads and processes count against RLIMIT_NPROC and the control group's pids.max. A marker
 * thread must never be why the program cannot start one of its own. */
#ifndef BESOM_OS_TASK_ROOM_H
#define BESOM_OS_TASK_ROOM_H

#include "base/compiler.h"

/* It opens files, so it is best done in a pause. It does nothing while the limit is far off. */
void task_room_read_limit(void);

/* Whether that many more threads would still leave the program plenty. */
bool task_room_allows(unsigned count);

/* Counts a task that the program starts. False once there is no longer plenty. */
bool task_room_take(void);

#endif
