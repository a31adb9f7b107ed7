/* Allocation for leak reports. A stale word hides a leak, so each block is zeroed and has a spare
 * byte, and the allocator leaves no address behind on the stack. */
#ifndef BESOM_LEAKS_RECORDING_H
#define BESOM_LEAKS_RECORDING_H

#include "base/compiler.h"

/* At start-up, if the options ask for it. */
void recording_init(void);

/* In place of allocate_after_spill. */
void *recording_allocate(size_t size, uintptr_t kind_and_allocator, size_t alignment,
                         uintptr_t spill);

/* realloc, for call_with_spill. */
void *recording_reallocate(uintptr_t pointer, size_t size, uintptr_t allocator, uintptr_t unused,
                           uintptr_t spill);

/* Frees an ordinary small block into the thread's cache. False, with nothing done, for any other.
 * `caller` is the address that free returns to. */
bool recording_free_quickly(void *pointer, uintptr_t caller);

/* Whether a block of that size, which is being freed, is to be kept from reuse. */
bool recording_withholds(size_t size);

#endif
