/* The table behind kernel_held.h. A key is a holder and a name, and a counted value is its own
 * name. The caller holds LOCK_KERNEL_HELD. */
#ifndef BESOM_ROOTS_KERNEL_HELD_TABLE_H
#define BESOM_ROOTS_KERNEL_HELD_TABLE_H

#include "os/lock.h"
#include "os/signal_mask.h"
#include "roots/kernel_held.h"

/* For the holder's own use. It is a tag, so a pointer that has it still counts. */
#define HELD_FLAG ((uintptr_t)1 << 63)

/* NULL if it is absent. The result lasts until the next change. */
uintptr_t *held_find(enum holder holder, uint64_t name);

/* Adds or replaces. False without memory. */
bool held_put(enum holder holder, uint64_t name, uintptr_t word);
void held_remove(enum holder holder, uint64_t name);
size_t held_count(enum holder holder);

/* Removes the holder's entries that lack the flag, and takes it from the rest. */
void held_remove_unflagged(enum holder holder);

#endif
