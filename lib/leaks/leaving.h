/* How the recorder returns to the program. A stale word hides a leak, so it leaves no address of a
 * block behind on the stack. */
#ifndef BESOM_LEAKS_LEAVING_H
#define BESOM_LEAKS_LEAVING_H

#include "arch/frame.h"
#include "arch/scrub.h"
#include "base/compiler.h"

#include <string.h>

/* How far down the stack each path leaves the addresses of blocks. */
enum { QUICK_STACK_BYTES = 64, SITE_STACK_BYTES = 448, SLOW_STACK_BYTES = 1280 };

/* The pushed words are only copies, which call_with_spill does not restore. */
static ALWAYS_INLINE void *leave(void *block, uintptr_t spill, size_t used_bytes)
{
    memset((void *)spill, 0, SPILLED_WORDS * sizeof(uintptr_t));
    return scrub_and_return(block, used_bytes);
}

#endif
