/* Registers that only some processors have. */
#ifndef BESOM_ARCH_OPTIONAL_REGISTERS_H
#define BESOM_ARCH_OPTIONAL_REGISTERS_H

#include "arch/target.h"

#include <stdint.h>

/* A program can use a protection key, or a memory tag, to forbid a thread to read pages that hold
 * pointers. This sets the thread's rights, and returns the ones it had.
 * PROTECTION_KEYS_ALL_ALLOWED lets it read them all. */
static inline uint32_t protection_keys_exchange(uint32_t rights);

/* Clears the vector registers that call_on_stack does not. */
static inline void upper_vectors_clear(void);

#include OF_ARCH(optional_registers.h)

#endif
