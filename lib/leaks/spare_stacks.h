/* Stacks for libunwind, which needs several KiB where the caller of malloc may have none to spare.
 *
 * They are ordinary mappings, which collections scan: libunwind allocates, and the stack that a
 * thread has left may be a block that nothing else points to. */
#ifndef BESOM_LEAKS_SPARE_STACKS_H
#define BESOM_LEAKS_SPARE_STACKS_H

#include "base/compiler.h"

/* Calls the function on a stack that no other thread is using, with the program's signals held
 * back. False if there is no memory for one. */
bool spare_stacks_call(void (*function)(void *context, uintptr_t spill), void *context);

/* For a snapshot, with the world stopped. Threads take turns on them, so any word there may be
 * stale. All that their users hold for the program lies on the stacks that they left. */
void spare_stacks_visit(range_visitor *visit, void *context);

/* Where a thread has left its own stack; or 0 if only its registers say so yet. NULL if it is on no
 * spare one. */
const uintptr_t *spare_stacks_find_spill(uintptr_t stack_pointer);

#endif
