/* A hash table from addresses to words, in metadata memory. Zeroed, it is empty. */
#ifndef BESOM_OS_ADDRESS_MAP_H
#define BESOM_OS_ADDRESS_MAP_H

#include "os/region.h"

struct address_map {
    struct address_entry {
        uintptr_t address; /* 0 in an empty entry */
        uintptr_t value;
    } * entries;
    size_t count;
    size_t capacity; /* a power of two, at least twice the count */
    /* If not 0, it lies there instead, so that a signal handler may change it; and it also shrinks.
     */
    enum region_name region;
};

/* NULL if it is absent. The result lasts until the next change. */
uintptr_t *address_map_find(const struct address_map *map, uintptr_t address);

/* Adds or replaces. False if there is no memory. */
bool address_map_put(struct address_map *map, uintptr_t address, uintptr_t value);
void address_map_remove(struct address_map *map, uintptr_t address);
void address_map_clear(struct address_map *map);

#endif
