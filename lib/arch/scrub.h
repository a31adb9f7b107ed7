#ifndef BESOM_ARCH_SCRUB_H
#define BESOM_ARCH_SCRUB_H

#include <stddef.h>

/* Zeroes the scratch registers and that many bytes of dead stack, a multiple of 64, and returns
 * `result`. Reached by a jump, it erases its caller's frame too. */
void *scrub_and_return(void *result, size_t bytes);

#endif
