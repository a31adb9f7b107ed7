/* A growable array in metadata memory. Zeroed, it is empty. */
#ifndef BESOM_OS_VECTOR_H
#define BESOM_OS_VECTOR_H

#include "base/compiler.h"

#define VECTOR(type)            \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* False if there is no memory. */
#define VECTOR_PUSH(vector, ...)                                                            \
    (((vector).count < (vector).capacity ||                                                 \
      vector_grow((void **)&(vector).items, &(vector).capacity, sizeof *(vector).items)) && \
     ((vector).items[(vector).count++] = (__VA_ARGS__), true))

#define VECTOR_CLEAR(vector)                                                  \
    (vector_free((vector).items, (vector).capacity * sizeof *(vector).items), \
     (vector) = (typeof(vector)){ 0 })

bool vector_grow(void **items, size_t *capacity, size_t item_size);
void vector_free(void *items, size_t size);

#endif
