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

/* Visits those that hold only stale words. The world is stopped. */
void spare_stacks_visit_idle(range_visitor *visit, void *context);

#endif
