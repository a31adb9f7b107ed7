/* A cycle detector for counted objects, by CPython's algorithm. It watches only the objects that
 * have pointers, since no other can be part of a cycle. */
#ifndef DEMO_CYCLES_H
#define DEMO_CYCLES_H

#include "object.h"

enum { GENERATIONS = 3, OLDEST = GENERATIONS - 1 };

/* Like calloc and free. Allocating may start a collection first. */
void *cycles_allocate(size_t size);
void cycles_free(struct object *object);

/* Frees the unreachable objects of a generation and of those younger. */
void cycles_collect(int generation);

/* How many times that has been done. */
uint64_t cycles_collections(int generation);

#endif
