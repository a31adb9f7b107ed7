/* Spans that are not in use. The lowest is reused first, so that the top of the area drains. */
#ifndef BESOM_HEAP_SPAN_POOL_H
#define BESOM_HEAP_SPAN_POOL_H

#include "base/compiler.h"
#include "os/lock.h"

/* A span's number, or 0 if there is no memory. */
size_t span_pool_take(bool *is_zero);
void span_pool_give(size_t number);

/* Returns about that many idle bytes to the OS, and says how many it did. */
size_t span_pool_release(size_t bytes);

#endif
