#ifndef BESOM_ARCH_CALL_ON_STACK_H
#define BESOM_ARCH_CALL_ON_STACK_H

#include <stdint.h>

/* How many bytes of registers lie at `caller_stack`. */
#define SAVED_REGISTER_BYTES 48

/* Pushes every register that a call preserves, then calls `function` on another stack.
 * `caller_stack` is the old stack's pointer: all that the callers hold lies at or above it. */
void call_on_stack(void (*function)(void *context, uintptr_t caller_stack), void *context,
                   void *stack_top);

#endif
