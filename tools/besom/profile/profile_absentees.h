/* The programs of a run that could not be profiled. */
#ifndef BESOM_COMMAND_PROFILE_ABSENTEES_H
#define BESOM_COMMAND_PROFILE_ABSENTEES_H

#include "leaks/leak_mailbox.h"
#include "profile/profile_report.h"

/* Names each in a note, with the reason. The mailbox is closed. False if one of them is what the
 * process `first`, which began as `program`, ended as. */
bool profile_note_absentees(struct profile_report *report, struct mailbox *mailbox, pid_t first,
                            const char *program);

#endif
