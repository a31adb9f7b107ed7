/* `besom snapshot`: asks a running process for a snapshot, and keeps it only if it is whole. */
#include "snapshot/processes.h"
#include "snapshot/snapshot.h"
#include "support/subcommand.h"
#include "support/support.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { FLAG_OUTPUT };

/* A process that a script has only just started needs a moment before it listens. */
enum { ATTEMPTS = 50, ATTEMPT_MS = 20 };

static void require_running(pid_t process)
{
    if (!process_is_running(process))
        FAIL("there is no process %d", process);
    if (process_is_stopped(process))
        FAIL("process %d is stopped, so it cannot answer; continue it first", process);
}

static struct file_contents request(pid_t named)
{
    struct file_contents snapshot;
    int error = ECONNREFUSED;
    pid_t process = named;
    for (int attempt = 0; error == ECONNREFUSED && attempt < ATTEMPTS; attempt++) {
        sleep_ms(attempt ? ATTEMPT_MS : 0);
        process = process_behind_command(named);
        require_running(process);
        error = process_request_snapshot(process, &snapshot);
    }
    if (error == ECONNREFUSED)
        FAIL("process %d does not listen for snapshots; start it with `besom leaks -- PROGRAM` or "
             "`besom run --listen -- PROGRAM`",
             process);
    if (error == EPERM)
        FAIL("another process answers at the address of process %d", process);
    if (error == ENETUNREACH)
        FAIL("process %d " OUT_OF_REACH, process);
    if (error)
        FAIL("cannot get a snapshot of process %d: %s", process, strerror(error));
    if (!snapshot.size)
        FAIL("process %d sent no snapshot: it has ended, or belongs to another user", process);
    char *problem = snapshot_check(snapshot.bytes, snapshot.size);
    if (problem)
        FAIL("the snapshot of process %d %s", process, problem);
    return snapshot;
}

static int run(const struct arguments *arguments)
{
    const char *path = arguments_output(arguments->flags[FLAG_OUTPUT], (struct words){ 0 });
    pid_t process = process_parse(arguments->files.items[0]);
    if (!path)
        FAIL("name the file to write, as in `besom snapshot %d -o heap.snap`", process);

    struct file_contents snapshot = request(process);
    file_write_private(path, snapshot);
    free(snapshot.bytes);
    return EXIT_SUCCESS;
}

const struct subcommand snapshot_subcommand = {
    .name = "snapshot",
    .summary = "save the heap graph of a running process",
    .description =
        "Writes a snapshot of a process that runs under `besom leaks`, or with the option listen.\n"
        "`besom leaks`, `why`, `diff` and `view` read it. It holds none of the blocks' contents.\n",
    .files = "PID -o FILE",
    .file_count = 1,
    .flags = { [FLAG_OUTPUT] = { "output", "FILE", "where to write it", 'o' } },
    .run = run,
};
