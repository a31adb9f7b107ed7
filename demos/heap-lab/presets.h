/* Ready-made heaps. Each clears the heap first, and leaves the collecting to the user. */
#ifndef HEAP_LAB_PRESETS_H
#define HEAP_LAB_PRESETS_H

#include <stdint.h>

enum { RANDOM_BLOCKS_LEAST = 8, RANDOM_BLOCKS_MOST = 32 };

void preset_eight(void);
void preset_four(void);

/* With a count of 0, the seed chooses that too. */
void preset_random(uint32_t seed, int count);

/* Half of it is live, and the rest is garbage of the sorts that tell the collections apart. A count
 * of 0 stands for the usual one. */
void preset_teaching(uint32_t seed, int count);

#endif
