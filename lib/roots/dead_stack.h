/* The part of a stack below its pointer. One stale word there can keep a whole queue's history
 * alive, so it is worth leaving out; but only when it is known to be dead.
 *
 * It is live if the thread runs a coroutine or a signal handler on an array in its own stack. The
 * chain of frames then ends short of the thread's first, so the chain must be seen to reach it. It
 * is also live if the program has jumped up the stack and means to jump back. */
#ifndef BESOM_ROOTS_DEAD_STACK_H
#define BESOM_ROOTS_DEAD_STACK_H

#include "arch/frame.h"
#include "base/compiler.h"

/* Says that dead_stacks_distrust will be called before any jump. Until then nothing is known
 * dead. */
void dead_stacks_trust(void);

/* For good: the program jumps between frames, or makes threads without libc. Async-signal-safe. */
void dead_stacks_distrust(void);

void dead_stacks_start_pause(void);

/* After that, for a thread whose stack pointer is in that readable mapping. It may be empty, or
 * take in the stack's guard below the mapping. */
struct range dead_stack_of(struct frame frame, struct range mapping);

#endif
