/* A program that leaks memory may have leaked all its descriptors too, and none can be closed for
 * it. A copy of the process can close its own. */
#ifndef BESOM_LEAKS_SPARE_DESCRIPTORS_H
#define BESOM_LEAKS_SPARE_DESCRIPTORS_H

#include <stdbool.h>

/* Whether the process has too few for a snapshot, and a copy would have enough. */
bool spare_descriptors_are_needed(void);

/* Has such a copy make the call, and waits for it. No wait of the program's sees the copy. */
void spare_descriptors_call(void (*function)(void *context), void *context);

#endif
