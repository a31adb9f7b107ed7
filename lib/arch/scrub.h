#ifndef BESOM_ARCH_SCRUB_H
#define BESOM_ARCH_SCRUB_H

#include <stddef.h>
#include <stdint.h>

/* Zeroes the scratch registers and that many bytes of dead stack, a multiple of 64, and returns
 * `result`. Reached by a jump, it erases its caller's frame too. */
void *scrub_and_return(void *result, size_t bytes);

/* Calls the function with zero in each register that a call preserves. Their values are left only
 * in the seven words below the return address. */
uintptr_t call_with_clean_registers(uintptr_t first, uintptr_t second,
                                    uintptr_t (*function)(uintptr_t first, uintptr_t second));

#endif
