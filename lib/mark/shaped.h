/* Scanning blocks by their shape's layout. */
#ifndef BESOM_MARK_SHAPED_H
#define BESOM_MARK_SHAPED_H

#include "mark/marker.h"

/* Adds to marker->found, after the first `count`, the pointers in this part of some marked blocks,
 * which is readable and no longer than a piece. Returns the new count. */
size_t shaped_find(struct marker *marker, struct range part, size_t count);

/* Drops the words that point to guests, and counts the rest. */
size_t shaped_drop_guests(uintptr_t *words, size_t count);

#endif
