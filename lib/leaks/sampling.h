/* Choosing the blocks whose stacks are recorded.
 *
 * Sampled bytes are a Poisson process over all the bytes that a thread allocates. A block's chance
 * then depends on its size alone, so no pattern in the program can fall into step with it. */
#ifndef BESOM_LEAKS_SAMPLING_H
#define BESOM_LEAKS_SAMPLING_H

#include "base/compiler.h"

/* Bytes up to and including this thread's next sampled one; 0 if every block is recorded, or before
 * the first draw. */
extern THREAD_LOCAL size_t sampling_countdown __attribute__((visibility("hidden")));

/* A block counts one byte more, so that an empty one has a chance. False if it is for
 * sampling_takes to decide. */
static ALWAYS_INLINE bool sampling_passes_over(size_t size)
{
    if (sampling_countdown <= size + 1)
        return false;
    sampling_countdown -= size + 1;
    return true;
}

bool sampling_takes(size_t size);

/* How many blocks of that size a recorded one stands for. */
double sampling_weight(size_t size);

#endif
