/* The audited program and all its descendants: waiting for them, and passing signals on. */
#ifndef BESOM_COMMAND_AUDIT_FAMILY_H
#define BESOM_COMMAND_AUDIT_FAMILY_H

#include "audit/audit_segment.h"
#include "launch/launch.h"
#include "snapshot/processes.h"

struct family {
    const char *program;
    struct segment segment;
    struct launch launch;
    bool first_has_ended;
    struct outcome first;
    struct processes strangers; /* children that the command had before it started the program */
    struct {
        struct outcome *items;
        size_t count;
    } killed; /* of the command's children */

    /* Times, in milliseconds; 0 if nothing is due. */
    uint64_t notice_due;   /* to say what the command is waiting for */
    uint64_t patience_end; /* for the processes that have been told to stop */

    int stop_signal; /* one that the first process has had, and any that outlive it will get; or 0
                      */
    bool stop_is_from_terminal;
};

struct family family_start(char **program, struct segment segment);

/* Returns when all have ended, or when some outlast a request to stop. Then the result is true if
 * the first is among them, and the wait must go on. */
bool family_wait(struct family *family);

/* The caller frees the list. */
struct processes family_running(const struct family *family);

/* The signal that killed the process, if that is known; or 0. */
int family_fatal_signal(const struct family *family, pid_t process);

/* The name that ps would show. The caller frees it. */
char *family_name_of(pid_t process);

void family_free(struct family *family);

#endif
