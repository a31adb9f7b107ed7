/* A short cut past libunwind, for a stack that it has found often.
 *
 * A call from one place, at one depth, mostly comes by one of a few paths. Such a site keeps the
 * rule for stepping out of each of its frames, so checking it against the stack takes no look-up.
 * The check is exact: while the return addresses agree, so do the rules that lead to the next. */
#ifndef BESOM_LEAKS_RECENT_SITES_H
#define BESOM_LEAKS_RECENT_SITES_H

#include "base/snapshot_format.h"

/* The site of the call that left that spill, or 0 if it is not among the recent ones. */
uint32_t recent_sites_find(enum snapshot_allocator allocator, uintptr_t spill);

void recent_sites_add(uint32_t site, uintptr_t spill);

#endif
