/* The memory that a program has not got from malloc: its own arenas, or another collector's heap.
 * A report cannot see leaks there, and says so when that is most of the memory. */
#ifndef BESOM_LEAKS_OTHER_MEMORY_H
#define BESOM_LEAKS_OTHER_MEMORY_H

#include "leaks/places.h"

/* Between root_memory_open and root_memory_close: the bytes in anonymous pages that hold data,
 * outside the threads' stacks. */
uint64_t other_memory_measure(const struct places *places);

#endif
