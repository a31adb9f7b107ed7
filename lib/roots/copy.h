/* Reading memory that may fault, between root_memory_open and root_memory_close. */
#ifndef BESOM_ROOTS_COPY_H
#define BESOM_ROOTS_COPY_H

#include "base/compiler.h"

/* Copies the leading bytes that can be had, and counts them. The next page holds nothing, unless
 * root_copy_take_failure says otherwise. It never waits for a page that the program serves. */
size_t root_copy(void *to, struct range from);

/* Whether some page that may hold pointers could not be read since the last call. */
bool root_copy_take_failure(void);

#endif
