/* What the kernel says about this process's threads. */
#ifndef BESOM_WORLD_TASKS_H
#define BESOM_WORLD_TASKS_H

#include "base/compiler.h"

#include <sys/types.h>

/* How many threads there are, exactly, or 0 if that cannot be known. It opens nothing. */
size_t tasks_count(void);

/* False if tasks_count can tell no more than whether the caller is alone. */
bool tasks_can_be_counted(void);

/* The program is starting a thread behind libc's back. */
void tasks_note_foreign_thread(void);

/* Visits each thread, but may miss some while others are ending. False if none can be listed. */
bool tasks_list(void (*visit)(unsigned thread, void *context), void *context);

/* False only if the kernel has forgotten the thread. */
bool task_exists(pid_t process, pid_t thread);

enum task_kind {
    TASK_ORDINARY,      /* or unknown */
    TASK_ENDING,        /* a main thread stays so until the whole process ends */
    TASK_KERNEL_WORKER, /* such as io_uring's: it takes no signals and runs no user code */
};

enum task_kind task_kind_of(pid_t thread);
bool task_has_pending_signal(pid_t thread, int number);

/* The caller is the program's only thread, so any other is an emulator's, and does not count. */
void tasks_note_solitude(void);

#endif
