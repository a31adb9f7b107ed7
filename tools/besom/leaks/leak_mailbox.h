/* The command's end of the pipe in lib/base/leak_pipe.h. A thread empties it, so that no process
 * waits on it while the command waits on that process. */
#ifndef BESOM_COMMAND_LEAK_MAILBOX_H
#define BESOM_COMMAND_LEAK_MAILBOX_H

#include "leaks/leak_roster.h"

#include <pthread.h>

/* Between the two calls, the roster, `is_damaged` and the report are the thread's. */
struct mailbox {
    struct roster roster;
    bool is_damaged; /* something else has written to the pipe, and the rest was lost */
    int pipe, closing;
    pthread_t reader;
};

/* Makes the pipe in a new temporary folder, and returns that for the caller to free. Leak checks
 * are judged as in `report`; if that is NULL there are none, and programs may write in the folder.
 */
char *mailbox_open(struct mailbox *mailbox, const struct leak_report *report);

/* Takes what has been sent so far. Later senders find nobody there. */
void mailbox_close(struct mailbox *mailbox);

#endif
