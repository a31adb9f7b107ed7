#include "weak/registry.h"

#include "os/metadata.h"

/* Neighbouring addresses get neighbouring buckets, since programs register them in order. */
enum { NEIGHBOURHOOD_SHIFT = 10 };

static size_t entry_words(const struct registry *registry)
{
    return sizeof(struct registry_entry) / sizeof(uintptr_t) + registry->value_count;
}

static uint32_t *bucket_at(const struct registry *registry, size_t number)
{
    return &registry->chunks.items[number / REGISTRY_CHUNK_ENTRIES]
                ->buckets[number % REGISTRY_CHUNK_ENTRIES];
}

static size_t highest_bit(size_t number)
{
    return (size_t)1 << (63 - __builtin_clzl(number));
}

/* Linear hashing: a bucket that has yet to be split off is still part of the one half as far. */
static uint32_t *bucket_of(const struct registry *registry, uintptr_t key)
{
    size_t hash =
        key / sizeof(uintptr_t) + ((key >> NEIGHBOURHOOD_SHIFT) * 0x9e3779b97f4a7c15U >> 32);
    size_t half = highest_bit(registry->bucket_count);
    size_t number = hash & (2 * half - 1);
    return bucket_at(registry, number < registry->bucket_count ? number : number - half);
}

size_t registry_find(const struct registry *registry, uintptr_t key)
{
    size_t link = registry->count ? *bucket_of(registry, key) : 0;
    while (link && registry_at(registry, link - 1)->key != key)
        link = registry_at(registry, link - 1)->next;
    return link - 1;
}

static void chain(struct registry *registry, size_t index)
{
    struct registry_entry *entry = registry_at(registry, index);
    uint32_t *bucket = bucket_of(registry, entry->key);
    entry->next = *bucket;
    *bucket = (uint32_t)index + 1;
}

static void unchain(struct registry *registry, size_t index)
{
    const struct registry_entry *entry = registry_at(registry, index);
    uint32_t *link = bucket_of(registry, entry->key);
    while (*link != index + 1)
        link = &registry_at(registry, *link - 1)->next;
    *link = entry->next;
}

static bool add_chunk(struct registry *registry)
{
    size_t size = sizeof(struct registry_chunk) +
                  REGISTRY_CHUNK_ENTRIES * entry_words(registry) * sizeof(uintptr_t);
    struct registry_chunk *chunk = metadata_allocate(size);
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): its items are pointers */
    if (chunk && VECTOR_PUSH(registry->chunks, chunk))
        return true;
    if (chunk)
        metadata_free(chunk, size);
    return false;
}

static bool add_bucket(struct registry *registry)
{
    size_t number = registry->bucket_count;
    if (number == UINT32_MAX - 1 || (number % REGISTRY_CHUNK_ENTRIES == 0 && !add_chunk(registry)))
        return false;
    registry->bucket_count++;
    uint32_t *split = bucket_at(registry, number ? number - highest_bit(number) : 0);
    uint32_t link = *split;
    *split = 0;
    for (uint32_t next; link; link = next) {
        next = registry_at(registry, link - 1)->next;
        chain(registry, link - 1);
    }
    return true;
}

struct registry_entry *registry_add(struct registry *registry, uintptr_t key)
{
    if (registry->count == registry->bucket_count && !add_bucket(registry))
        return NULL;
    struct registry_entry *entry = registry_at(registry, registry->count);
    entry->key = key;
    chain(registry, registry->count);
    STORE_RELAXED(registry->count, registry->count + 1);
    return entry;
}

static void swap(struct registry *registry, size_t left, size_t right)
{
    if (left == right)
        return;
    unchain(registry, left);
    unchain(registry, right);
    uintptr_t *lefts = (uintptr_t *)registry_at(registry, left);
    uintptr_t *rights = (uintptr_t *)registry_at(registry, right);
    for (size_t i = 0; i < entry_words(registry); i++) {
        uintptr_t word = lefts[i];
        lefts[i] = rights[i];
        rights[i] = word;
    }
    chain(registry, left);
    chain(registry, right);
}

void registry_remove(struct registry *registry, size_t index)
{
    if (index < registry->settled) {
        swap(registry, index, --registry->settled);
        index = registry->settled;
    }
    swap(registry, index, registry->count - 1);
    unchain(registry, registry->count - 1);
    STORE_RELAXED(registry->count, registry->count - 1);
}

void registry_start_pass(struct registry *registry)
{
    registry->unexamined_end = registry->count;
}

bool registry_settle_some(struct registry *registry, size_t most,
                          bool (*test)(const struct registry_entry *entry, void *context),
                          void *context)
{
    registry->unexamined_end = size_min(registry->unexamined_end, registry->count);
    /* From both ends, so that a run of either sort moves nothing. */
    for (; most > 0 && registry->settled < registry->unexamined_end; most--) {
        if (test(registry_at(registry, registry->settled), context))
            registry->settled++;
        else if (test(registry_at(registry, --registry->unexamined_end), context))
            swap(registry, registry->settled++, registry->unexamined_end);
    }
    return registry->settled >= registry->unexamined_end;
}
