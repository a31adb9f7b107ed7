#ifndef BESOM_ARCH_CALL_ON_STACK_H
#define BESOM_ARCH_CALL_ON_STACK_H

#include <stdint.h>

/* Pushes every register that a call preserves, then calls `function` on another stack. `spill` is
 * the address of the pushed words: all that the callers hold lies at or above it. */
void call_on_stack(void (*function)(void *context, uintptr_t spill), void *context,
                   void *stack_top);

/* The same on this stack, for a function of four words and then `spill`. Reached by a jump,
 * it leaves nothing of Besom's between the program's frames and the pushed words. */
void *call_with_spill(uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth,
                      void *(*function)(uintptr_t first, uintptr_t second, uintptr_t third,
                                        uintptr_t fourth, uintptr_t spill));

#endif
