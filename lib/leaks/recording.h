/* The observer for leak reports. A stale word hides a leak, so each block is zeroed and has a
 * spare byte, and the allocator leaves no address behind on the stack. */
#ifndef BESOM_LEAKS_RECORDING_H
#define BESOM_LEAKS_RECORDING_H

#include <stdbool.h>

void recording_observe(void);
bool recording_is_on(void);

#endif
