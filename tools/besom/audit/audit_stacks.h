/* The allocation stacks in an audit's log. A process logs each once, a record for each frame, and
 * its findings then give the stack's number. */
#ifndef BESOM_COMMAND_AUDIT_STACKS_H
#define BESOM_COMMAND_AUDIT_STACKS_H

#include "symbols/call_stack.h"

/* Starts with `names.symbols`, and zeroes. */
struct audit_stacks {
    struct call_stacks names;
    void *processes; /* a search tree */
};

/* False if the record lacks something. */
bool audit_stacks_take_frame(struct audit_stacks *stacks, json_t *record);

/* A process that starts a new program numbers its stacks anew. */
void audit_stacks_forget(struct audit_stacks *stacks, json_int_t process);

/* A stack without frames if the log has no such stack. */
const struct call_stack *audit_stacks_find(struct audit_stacks *stacks, json_int_t process,
                                           json_int_t number);
void audit_stacks_free(struct audit_stacks *stacks);

#endif
