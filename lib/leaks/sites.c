#include "leaks/sites.h"

#include "leaks/modules.h"
#include "os/metadata.h"
#include "os/region.h"
#include "os/signal_mask.h"

enum { BUCKET_BITS = 18 };

struct table {
    _Atomic uint32_t buckets[1 << BUCKET_BITS]; /* the newest site of each; publishes it */
    struct site *sites[];                       /* by number */
};

static struct table *_Atomic table; /* set once it can be read */
static _Atomic uint32_t count;
static uint32_t inherited_count;

/* Sites up to this one get no more blocks: they are the parent's, or their code may be gone. */
static _Atomic uint32_t closed_count;

uint32_t sites_count(void)
{
    return count;
}

const struct site *site_at(uint32_t number)
{
    return table->sites[number];
}

struct site *site_if_open(uint32_t number)
{
    return number > closed_count && number <= count ? table->sites[number] : NULL;
}

bool site_is_inherited(uint32_t number)
{
    return number <= inherited_count;
}

struct key {
    uint64_t hash;
    enum snapshot_allocator allocator;
    void *const *addresses;
    size_t depth;
};

static uint64_t hash_of(enum snapshot_allocator allocator, void *const *addresses, size_t depth)
{
    uint64_t hash = allocator;
    for (size_t i = 0; i < depth; i++)
        hash = (hash << 23 | hash >> 41) + (uintptr_t)addresses[i] * (0x9e3779b97f4a7c15U + 2 * i);
    return hash * 0xbf58476d1ce4e5b9U;
}

static _Atomic uint32_t *bucket_of(const struct key *key)
{
    return &table->buckets[key->hash >> (64 - BUCKET_BITS)];
}

static bool matches(const struct site *site, const struct key *key)
{
    if (site->hash != key->hash || site->depth != key->depth || site->allocator != key->allocator)
        return false;
    uint64_t difference = 0;
    for (size_t i = 0; i < key->depth; i++)
        difference |= site->frames[i] ^ (uintptr_t)key->addresses[i];
    return !(difference << (64 - SITE_MODULE_SHIFT));
}

static uint32_t look_up(const struct key *key)
{
    uint32_t number = table ? *bucket_of(key) : 0;
    for (; number > closed_count; number = site_at(number)->next)
        if (matches(site_at(number), key))
            return number;
    return 0;
}

static void close_if_replaced(unsigned replacements_before)
{
    if (modules_replacements() != replacements_before)
        closed_count = count;
}

static void fill(struct site *site, const struct key *key)
{
    unsigned replacements = modules_replacements();
    site->hash = key->hash;
    site->next = *bucket_of(key);
    site->allocator = (uint16_t)key->allocator;
    site->depth = (uint16_t)key->depth;
    for (size_t i = 0; i < key->depth; i++) {
        uint64_t address = (uintptr_t)key->addresses[i] & (((uint64_t)1 << SITE_MODULE_SHIFT) - 1);
        site->frames[i] = address | (uint64_t)modules_find(address - 1) << SITE_MODULE_SHIFT;
    }
    close_if_replaced(replacements);
}

static uint32_t add(const struct key *key)
{
    uint32_t number = count + 1;
    if (!region_commit(REGION_SITES, sizeof *table + (number + 1) * sizeof(struct site *)))
        return 0;
    table = region_start(REGION_SITES);
    struct site *site = metadata_allocate(sizeof *site + key->depth * sizeof *site->frames);
    if (!site)
        return 0;
    fill(site, key);
    table->sites[number] = site;
    count = number;
    *bucket_of(key) = number;
    return number;
}

static uint64_t enter(void)
{
    uint64_t mask = lock_take_blocking(LOCK_SITES, PROGRAM_SIGNALS);
    return mask;
}

static void leave(uint64_t mask)
{
    lock_give_unblocking(LOCK_SITES, mask);
}

uint32_t sites_find(enum snapshot_allocator allocator, void *const *addresses, size_t depth)
{
    struct key key = { hash_of(allocator, addresses, depth), allocator, addresses, depth };
    uint32_t number = look_up(&key);
    if (LIKELY(number))
        return number;
    uint64_t mask = enter();
    number = look_up(&key);
    if (!number)
        number = add(&key);
    leave(mask);
    return number;
}

void sites_note_module(uintptr_t address)
{
    uint64_t mask = enter();
    modules_find(address);
    leave(mask);
}

void sites_note_unloading(void)
{
    uint64_t mask = enter();
    unsigned replacements = modules_replacements();
    modules_fence_unloaded();
    close_if_replaced(replacements);
    leave(mask);
}

void sites_reset_after_fork(void)
{
    closed_count = inherited_count = count;
}
