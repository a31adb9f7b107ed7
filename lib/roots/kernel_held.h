/* Pointers that the program has handed to the kernel, which may hold the only copy. */
#ifndef BESOM_ROOTS_KERNEL_HELD_H
#define BESOM_ROOTS_KERNEL_HELD_H

#include "base/compiler.h"

/* Keeps the set still, across a pause or a fork. The caller has blocked all signals. */
void kernel_held_lock(void);
void kernel_held_unlock(void);

/* With the lock held: visits memory that holds every such pointer as an aligned word. */
void kernel_held_visit(range_visitor *visit, void *context);

#endif
