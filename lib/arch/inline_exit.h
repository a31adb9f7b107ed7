/* Exits that a program makes by a system call instruction of its own, as Go's runtime does.
 *
 * No function sees those, so their code is redirected. Such an exit is an instruction that loads
 * the call's number, a few plain moves, and the call. The first becomes a jump to a stub, which
 * holds a copy of the moves and then calls inline_exit_reached in the system call's place. */
#ifndef BESOM_ARCH_INLINE_EXIT_H
#define BESOM_ARCH_INLINE_EXIT_H

#include "arch/jump.h"

#include <stdint.h>

/* From the instruction that loads the number to the end of the system call. */
struct inline_exit {
    uintptr_t start, end;
};

enum { INLINE_EXIT_STUB_BYTES = 64 };

/* A stub must be nearer than this to its exit. */
#define INLINE_EXIT_REACH (JUMP_REACH - ((uintptr_t)1 << 20))

/* The first one in the code between those addresses; zeroes if there is none. */
struct inline_exit inline_exit_find(uintptr_t start, uintptr_t end);

/* Each writes to memory that the caller has made writable. */
void inline_exit_write_stub(struct inline_exit exit, uintptr_t stub);
void inline_exit_write_jump(struct inline_exit exit, uintptr_t stub);

/* For the user of the above to define. It is called on a stack of its own, for exit_group in any
 * thread and for exit in the first. The call's number is in the low half of `call`, and the status
 * in the high one. */
__attribute__((noreturn)) void inline_exit_reached(uint64_t call, uintptr_t spill);

#endif
