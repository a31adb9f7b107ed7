/* Calling a function with the caller's registers in memory, where a scan finds them. */
#ifndef BESOM_ARCH_SPILL_H
#define BESOM_ARCH_SPILL_H

#include <stdint.h>
#include <unwind.h>

/* Pushes the registers that a call preserves, and `argument`, then returns what `function` does.
 * `frame` is the address of the pushed words. */
long spill_and_call(const void *argument, long (*function)(const void *argument, uintptr_t frame));

/* The personality routine of that frame: an unwinder calls it on its way through. The user of
 * spill_and_call defines it. */
_Unwind_Reason_Code spill_frame_unwound(void);

#endif
