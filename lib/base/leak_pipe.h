/* What the processes of a program tell `besom leaks`. The library and the command share this.
 *
 * The command makes a named pipe called LEAK_PIPE_NAME, and gives it as the option snapshot. Unlike
 * a file for each process, it knows no limit on file size, does not go by process ids, which
 * namespaces repeat, and can be kept open into a jail and shared with the children born there.
 *
 * Silence never passes. Each process says that it has started, and each program is announced before
 * it is started. Whatever is not followed by a snapshot was not checked.
 *
 * `besom profile` makes one too, to hear of the programs in which Besom never starts. It gives the
 * option profile as the pipe's path and then PROFILE_PIPE_SUFFIX, and gets no snapshots.
 *
 * A message is a pipe_header and `size` bytes, in one write that the kernel keeps whole. */
#ifndef BESOM_BASE_LEAK_PIPE_H
#define BESOM_BASE_LEAK_PIPE_H

#include "base/compiler.h"

#include <limits.h>
#include <stdio.h>

#define LEAK_PIPE_NAME "besom-leaks.pipe"
#define PROFILE_PIPE_SUFFIX ".%p"

/* Texts are each ended by a zero. */
enum pipe_message_type {
    PIPE_STARTED = 1, /* Besom has started in a program: its name */
    PIPE_FORKED,      /* the same in the child of a fork */
    PIPE_EXCUSE,      /* why there may be no snapshot */
    PIPE_BLIND,       /* why a snapshot will not show all that the program allocates */

    /* Announcements: a program's path, and why Besom will not start in it, if that is known. */
    PIPE_REPLACING, /* the sender is to become that program */
    PIPE_SPAWNING,  /* the process `subject` is, or else a new child of the sender's */
    PIPE_SPAWNED,   /* the announcement `serial` was of the process `subject` */
    PIPE_RETRACTED, /* the announcement `serial` has come to nothing */

    PIPE_SNAPSHOT_PART, /* the next bytes of the snapshot `serial` */
    PIPE_ERRORS_END,    /* that one is whole, and has SNAPSHOT_ERRORS_ONLY */
    PIPE_SNAPSHOT_END,  /* it is whole, and the process's last */
    PIPE_CHECK_END,     /* it is whole, and the process awaits an answer: see pipe_answer_path */
    PIPE_MESSAGE_TYPES
};

/* Process ids are those of the sender's namespace. */
struct pipe_header {
    uint16_t type, size;
    uint32_t sender;
    uint64_t started; /* with `sender`, it identifies a process, as in snapshot_process */
    uint64_t serial;
    uint32_t subject; /* a parent, for the first two types */
    uint32_t reserved;
};

enum { PIPE_BODY_BYTES_MOST = PIPE_BUF - sizeof(struct pipe_header) };

/* The answer to a check is a symbolic link beside the pipe, which appears whole. Its target is a
 * number: 0 if there is no leak. False if the name is too long. */
static inline bool pipe_answer_path(char answer[PATH_MAX], const char *pipe,
                                    const struct pipe_header *check)
{
    return snprintf(answer, PATH_MAX, "%s.%u.%lu.%lu", pipe, check->sender, check->started,
                    check->serial) < PATH_MAX;
}

#endif
