/* The recorder's free. A block loses its label, which shows up any second free; the slot remembers
 * where that was; and the block goes into quarantine. */
#ifndef BESOM_LEAKS_FREEING_H
#define BESOM_LEAKS_FREEING_H

#include "alloc/observer.h"

/* At start-up, once heap_check_is_on is set. */
void freeing_init(void);

/* The observer's `enter_free` and `release`. */
void freeing_enter(void *pointer, uintptr_t caller);
bool freeing_release(const struct block *block);

/* Frees it for the call at that site, or 0. Returns how far down the stack it has left
 * addresses. */
size_t freeing_free(void *pointer, uint32_t site);

/* realloc's slow path, with its free put down to that site. NULL if the block is not the program's
 * to resize, which is then an error of the call that left the spill. */
void *freeing_reallocate(void *pointer, size_t size, enum snapshot_allocator allocator,
                         uint32_t site, uintptr_t spill);

/* While the program is stopped: looks for what check_heap has yet to notice. False if there is no
 * memory for that. */
bool freeing_check_heap(void);

#endif
