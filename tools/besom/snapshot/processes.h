/* Other processes: finding them, reaching their listeners, and asking for snapshots. */
#ifndef BESOM_COMMAND_PROCESSES_H
#define BESOM_COMMAND_PROCESSES_H

#include "support/files.h"

#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

struct processes {
    pid_t *items; /* the caller frees them */
    size_t count;
};

/* Those that are still running, parents before their children. */
struct processes process_descendants(pid_t ancestor);

bool processes_contain(struct processes processes, pid_t process);

/* Ends the command if the text is not a process id. */
pid_t process_parse(const char *text);

/* After `besom leaks -- PROGRAM &`, the shell's $! is the command, and the program is its child. */
pid_t process_behind_command(pid_t process);

/* A file of the process in /proc, for the caller to free. Empty if it cannot be read. */
char *process_read(pid_t process, const char *subject);

bool process_is_running(pid_t process);
bool process_is_stopped(pid_t process);

typedef socklen_t (*address_function)(struct sockaddr_un *address, uint64_t space, pid_t id);

/* Returns a connection, or a negative error number: ECONNREFUSED if the process does not listen,
 * EPERM if another has taken its address, ENETUNREACH if we may not enter its network namespace. */
int process_connect(pid_t process, address_function fill_in, unsigned seconds_most);

#define OUT_OF_REACH "is in another network namespace; ask as root, or from inside its container"

/* Returns 0 and all that the process sent, which may be incomplete, or an error number as above. */
int process_request_snapshot(pid_t process, struct file_contents *snapshot);

void sleep_ms(unsigned milliseconds);

#endif
