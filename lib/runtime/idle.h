/* How much free memory to keep, and when to return the rest to the OS. There is no background
 * thread, so it is decided as the program allocates and frees. Any thread may call these. */
#ifndef BESOM_RUNTIME_IDLE_H
#define BESOM_RUNTIME_IDLE_H

#include "base/compiler.h"

/* Returns up to `most` bytes, if more are idle than the program is likely to need soon. */
void idle_release_excess(size_t most);

/* What the program has needed in the past counts for less after each full collection. */
void idle_note_full_collection(void);

#endif
