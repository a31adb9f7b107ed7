#include "os/vector.h"

#include "os/metadata.h"

#include <string.h>

/* Copying touches new pages, which a pause may have to wait for. The unused rest costs nothing. */
enum { FIRST_CAPACITY = 64, GROWTH = 4 };

bool vector_grow(void **items, size_t *capacity, size_t item_size)
{
    size_t larger = size_max(*capacity * GROWTH, FIRST_CAPACITY);
    void *grown = metadata_allocate(larger * item_size);
    if (!grown)
        return false;
    if (*items) {
        memcpy(grown, *items, *capacity * item_size);
        metadata_free(*items, *capacity * item_size);
    }
    *items = grown;
    *capacity = larger;
    return true;
}

void vector_free(void *items, size_t size)
{
    if (items)
        metadata_free(items, size);
}
