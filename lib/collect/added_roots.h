/* Ranges inside the heap that the program has declared to be roots. Any other memory is one
 * already. */
#ifndef BESOM_COLLECT_ADDED_ROOTS_H
#define BESOM_COLLECT_ADDED_ROOTS_H

#include "collect/marker.h"

/* False if there is no memory. */
bool added_roots_add(struct range range);

/* Removes those that lie wholly in the range. */
void added_roots_remove(struct range range);

/* In a pause. */
void added_roots_mark(struct marker *marker);

#endif
