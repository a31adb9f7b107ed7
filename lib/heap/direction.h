/* Which way the runs of a tight class are used.
 *
 * A pointer to a tight slot keeps the slot below too. If pointers lead downward, that is the head
 * of the neighbouring structure, whose lowest block keeps the head of the next, and so on through
 * all that was ever allocated. If they lead upward, it is a leaf, and keeps nothing more. A program
 * that links new blocks to older ones gets upward pointers from descending runs. */
#ifndef BESOM_HEAP_DIRECTION_H
#define BESOM_HEAP_DIRECTION_H

#include "heap/span.h"

/* With the class's lock held, as slots from `first` on are handed out: learns from the blocks just
 * below, and says whether these are to be used from the top down. */
bool direction_descends(struct span *span, size_t first);

#endif
