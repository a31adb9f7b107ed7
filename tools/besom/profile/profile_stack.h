/* A profile's stacks begin at main, or at a thread's own function. */
#ifndef BESOM_COMMAND_PROFILE_STACK_H
#define BESOM_COMMAND_PROFILE_STACK_H

#include "base/snapshot_format.h"
#include "symbols/call_stack.h"

struct profile_calls {
    const char *allocator;
    size_t count;
    struct return_address calls[SNAPSHOT_FRAMES_MOST]; /* innermost first */
    const char *modules[SNAPSHOT_FRAMES_MOST];         /* the path of each, or NULL */
};

/* Without the frames by which libc starts a program or a thread. They are the same in every stack,
 * and naming them means unpacking all of libc's debug information. */
const struct call_stack *profile_stack_named(struct call_stacks *names,
                                             const struct profile_calls *stack);

#endif
