/* Runs of pages in the large area: finding room, merging free neighbours, returning memory.
 * The caller holds LOCK_LARGE, except where it says otherwise. */
#ifndef BESOM_HEAP_LARGE_PAGES_H
#define BESOM_HEAP_LARGE_PAGES_H

#include "heap/large.h"

void large_pages_init(void);

/* A run of that size, or NULL. `dirty` covers its pages that may not be zero. */
struct large *large_pages_take(size_t size, size_t alignment, struct range *dirty);

/* Moves the end of a run that is in use, if the pages after it allow. `dirty` is as above. */
bool large_pages_resize(struct large *run, size_t size, struct range *dirty);

void large_pages_give(struct large *run);

/* Returns about that many idle bytes to the OS, and says how many it did. Takes the lock. */
size_t large_pages_release(size_t bytes);

#endif
