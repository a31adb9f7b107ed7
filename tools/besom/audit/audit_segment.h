/* The shared memory that holds an audit's ledger. */
#ifndef BESOM_COMMAND_AUDIT_SEGMENT_H
#define BESOM_COMMAND_AUDIT_SEGMENT_H

#include "base/audit_ledger.h"

#include <sys/types.h>

struct segment {
    int id;
    struct ledger *ledger;
};

/* Its one entry awaits the program, whose environment now says where it is. It goes away with the
 * last process that has it, however they end. */
struct segment segment_create(const char *program);

void segment_note_first_process(struct segment segment, pid_t process);

/* Only the command's user and one other can attach it. If programs are being started as other
 * users, each call makes that the next of them. */
void segment_admit_next_user(struct segment segment);

/* A copy that holds still, and in which every text ends. The caller frees it. The program could
 * have written anything there, so no number in it is to be trusted. */
struct ledger *segment_copy(struct segment segment);

#endif
