/* Ranges that the program has declared to be roots. They matter in the heap, below a stack pointer,
 * in an exclusion, and in a shared file, whose pages may be evicted. Any other memory is a root
 * already. */
#ifndef BESOM_WEAK_ADDED_ROOTS_H
#define BESOM_WEAK_ADDED_ROOTS_H

#include "mark/marker.h"

/* False if there is no memory. */
bool added_roots_add(struct range range);

/* Removes those that lie wholly in the range. */
void added_roots_remove(struct range range);

/* In a pause. */
void added_roots_mark(struct marker *marker);

/* In a pause: marks from a range that is a root for this one, excluded or not. */
void added_roots_push(struct marker *marker, struct range range);

#endif
