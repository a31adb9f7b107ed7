/* Other processes: finding them, and asking them for snapshots. */
#ifndef BESOM_COMMAND_PROCESSES_H
#define BESOM_COMMAND_PROCESSES_H

#include "support/files.h"

#include <sys/types.h>

struct processes {
    pid_t *items; /* the caller frees them */
    size_t count;
};

/* Those that are still running, parents before their children. */
struct processes process_descendants(pid_t ancestor);

bool processes_contain(struct processes processes, pid_t process);

/* Returns 0 and all that the process sent, which may be incomplete, or an error number:
 * ECONNREFUSED if it does not listen, EPERM if another process has taken its address. */
int process_request_snapshot(pid_t process, struct file_contents *snapshot);

void sleep_ms(unsigned milliseconds);

#endif
