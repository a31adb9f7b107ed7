#include "os/address_map.h"

#include "arch/processor.h"
#include "os/metadata.h"

/* A table in a region is given back by pages, so it may share none with the next. */
static size_t first_capacity(const struct address_map *map)
{
    return (map->region ? PAGE_BYTES : PAGE_BYTES_LEAST) / sizeof *map->entries;
}

static size_t home_of(const struct address_map *map, uintptr_t address)
{
    return address * 0x9e3779b97f4a7c15U >> (64 - __builtin_ctzl(map->capacity));
}

/* The address's entry, or the empty one where it belongs. */
static struct address_entry *probe(const struct address_map *map, uintptr_t address)
{
    size_t index = home_of(map, address);
    while (map->entries[index].address && map->entries[index].address != address)
        index = (index + 1) & (map->capacity - 1);
    return &map->entries[index];
}

uintptr_t *address_map_find(const struct address_map *map, uintptr_t address)
{
    struct address_entry *entry = map->count ? probe(map, address) : NULL;
    return entry && entry->address ? &entry->value : NULL;
}

/* In a region, a table of N bytes lies N bytes in, so it never overlaps the one that it replaces.
 */
static struct address_entry *allocate(const struct address_map *map, size_t size)
{
    if (!map->region)
        return metadata_allocate(size);
    return region_commit(map->region, 2 * size) ? (void *)((char *)region_start(map->region) + size)
                                                : NULL;
}

static bool resize(struct address_map *map, size_t capacity)
{
    struct address_map resized = { allocate(map, capacity * sizeof *map->entries), map->count,
                                   capacity, map->region };
    if (!resized.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].address)
            *probe(&resized, map->entries[i].address) = map->entries[i];
    struct address_map old = *map;
    *map = resized;
    address_map_clear(&old);
    return true;
}

bool address_map_put(struct address_map *map, uintptr_t address, uintptr_t value)
{
    if (map->region && map->capacity > first_capacity(map) && map->count < map->capacity / 16)
        resize(map, map->capacity / 2);
    if (2 * map->count >= map->capacity &&
        !resize(map, size_max(2 * map->capacity, first_capacity(map))))
        return false;
    struct address_entry *entry = probe(map, address);
    map->count += !entry->address;
    *entry = (struct address_entry){ address, value };
    return true;
}

void address_map_remove(struct address_map *map, uintptr_t address)
{
    if (!address_map_find(map, address))
        return;
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(probe(map, address) - map->entries);
    /* Later entries move back into the hole, unless that would put one before its home. */
    for (size_t next = (hole + 1) & mask; map->entries[next].address; next = (next + 1) & mask) {
        if (((next - home_of(map, map->entries[next].address)) & mask) >= ((next - hole) & mask)) {
            map->entries[hole] = map->entries[next];
            hole = next;
        }
    }
    map->entries[hole] = (struct address_entry){ 0 };
    map->count--;
}

void address_map_clear(struct address_map *map)
{
    struct range table = { (uintptr_t)map->entries, (uintptr_t)(map->entries + map->capacity) };
    if (map->region)
        memory_release(table);
    else if (map->entries)
        metadata_free(map->entries, range_size(table));
    *map = (struct address_map){ .region = map->region };
}
