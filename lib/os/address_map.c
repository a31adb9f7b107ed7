#include "os/address_map.h"

#include "os/metadata.h"

enum { FIRST_CAPACITY = 64 };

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

static bool grow(struct address_map *map)
{
    struct address_map larger = { NULL, map->count, size_max(2 * map->capacity, FIRST_CAPACITY) };
    larger.entries = metadata_allocate(larger.capacity * sizeof *larger.entries);
    if (!larger.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].address)
            *probe(&larger, map->entries[i].address) = map->entries[i];
    address_map_clear(map);
    *map = larger;
    return true;
}

bool address_map_put(struct address_map *map, uintptr_t address, uintptr_t value)
{
    if (2 * map->count >= map->capacity && !grow(map))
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
    map->entries[hole].address = 0;
    map->count--;
}

void address_map_clear(struct address_map *map)
{
    if (map->entries)
        metadata_free(map->entries, map->capacity * sizeof *map->entries);
    *map = (struct address_map){ 0 };
}
