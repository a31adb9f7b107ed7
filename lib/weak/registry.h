/* A table of addresses, each with a word or two, for what a program registers by the million.
 *
 * The entries lie densely, so a collection walks them in order, and in two parts. The settled ones
 * come first: they speak only of marked blocks, so no pause looks at them. A full marking unsettles
 * them all at a stroke, and a concurrent one settles most again while the program runs. An entry
 * that is added or changed is unsettled.
 *
 * It grows by a chunk and a bucket at a time, so no call takes long. Zeroed but for its
 * `value_count`, it is empty. LOCK_ANNOTATIONS guards it. */
#ifndef BESOM_WEAK_REGISTRY_H
#define BESOM_WEAK_REGISTRY_H

#include "os/vector.h"

enum { REGISTRY_CHUNK_ENTRIES = 1024 };

struct registry_entry {
    uintptr_t key;
    uint32_t next; /* in its bucket, as an index plus one */
    uint32_t tag;  /* the user's */
    uintptr_t values[];
};

struct registry_chunk {
    uint32_t buckets[REGISTRY_CHUNK_ENTRIES]; /* as an index plus one */
    uintptr_t entries[];
};

struct registry {
    size_t value_count;
    size_t count, settled;
    size_t unexamined_end; /* of the pass that registry_settle_some is making */
    size_t bucket_count;
    VECTOR(struct registry_chunk *) chunks;
};

/* An entry stays where it is until the next change. */
static inline struct registry_entry *registry_at(const struct registry *registry, size_t index)
{
    size_t words = sizeof(struct registry_entry) / sizeof(uintptr_t) + registry->value_count;
    return (
        struct registry_entry *)(registry->chunks.items[index / REGISTRY_CHUNK_ENTRIES]->entries +
                                 index % REGISTRY_CHUNK_ENTRIES * words);
}

/* Downward, so that the body may remove the entry. */
#define FOR_EACH_UNSETTLED(registry, index) \
    for (size_t index = (registry)->count; (index)-- > (registry)->settled;)

#define REGISTRY_ABSENT SIZE_MAX

size_t registry_find(const struct registry *registry, uintptr_t key);

/* The key must be absent. NULL if there is no memory, which cannot be just after a removal. */
struct registry_entry *registry_add(struct registry *registry, uintptr_t key);
void registry_remove(struct registry *registry, size_t index);

/* Starts a pass over the entries that are unsettled now. The second looks at up to `most` of them,
 * settles those that `test` holds of, and is true once the pass is over. */
void registry_start_pass(struct registry *registry);
bool registry_settle_some(struct registry *registry, size_t most,
                          bool (*test)(const struct registry_entry *entry, void *context),
                          void *context);

#endif
