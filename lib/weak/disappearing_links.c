#include "weak/disappearing_links.h"

#include "heap/block.h"
#include "weak/annotation_record.h"
#include "weak/registry.h"

#include <errno.h>

/* By the word's address: short, then long. The value is the target. */
static struct registry links[2] = { { .value_count = 1 }, { .value_count = 1 } };

static int put(struct registry *registry, void **word, uintptr_t target)
{
    struct registry_entry *entry = registry_add(registry, (uintptr_t)word);
    if (!entry)
        return ENOMEM;
    entry->values[0] = target;
    annotations_flag_block((uintptr_t)word, FLAG_ANNOTATED | FLAG_HOLDS_LINKS);
    return 0;
}

static int take_out(struct registry *registry, uintptr_t word)
{
    size_t index = registry_find(registry, word);
    if (index == REGISTRY_ABSENT)
        return ENOENT;
    registry_remove(registry, index);
    return 0;
}

int disappearing_link_add(void **word, uintptr_t target, bool is_long)
{
    lock_take(LOCK_ANNOTATIONS);
    bool existed = take_out(&links[is_long], (uintptr_t)word) == 0;
    int error = put(&links[is_long], word, target);
    annotations_flag_block(target, FLAG_WATCHED);
    if (!existed)
        annotations_count_registration(LINK_PRESSURE_BYTES);
    lock_give(LOCK_ANNOTATIONS);
    return existed ? EEXIST : error;
}

static int move(struct registry *registry, void **word, void **destination)
{
    size_t index = registry_find(registry, (uintptr_t)word);
    if (index == REGISTRY_ABSENT)
        return ENOENT;
    if (destination == word)
        return 0;
    if (registry_find(registry, (uintptr_t)destination) != REGISTRY_ABSENT)
        return EEXIST;
    uintptr_t target = registry_at(registry, index)->values[0];
    registry_remove(registry, index);
    return put(registry, destination, target);
}

int disappearing_link_move(void **word, void **destination, bool is_long)
{
    lock_take(LOCK_ANNOTATIONS);
    int error = move(&links[is_long], word, destination);
    lock_give(LOCK_ANNOTATIONS);
    return error;
}

int disappearing_link_remove(void **word, bool is_long)
{
    lock_take(LOCK_ANNOTATIONS);
    int error = take_out(&links[is_long], (uintptr_t)word);
    lock_give(LOCK_ANNOTATIONS);
    return error;
}

size_t disappearing_links_count(bool is_long)
{
    return LOAD_RELAXED(links[is_long].count);
}

/* Goes through the block's words or through the links, whichever are fewer. */
static void forget_in(struct registry *registry, struct range block)
{
    if (range_size(block) / sizeof(uintptr_t) < registry->count) {
        for (uintptr_t word = block.start; word < block.end; word += sizeof(uintptr_t))
            take_out(registry, word);
        return;
    }
    for (size_t index = registry->count; index-- > 0;)
        if (range_contains(block, registry_at(registry, index)->key))
            registry_remove(registry, index);
}

void disappearing_links_forget(struct range block)
{
    forget_in(&links[false], block);
    forget_in(&links[true], block);
}

void disappearing_links_visit(registration_visitor *visit)
{
    for (size_t is_long = 0; is_long < COUNT_OF(links); is_long++) {
        for (size_t index = 0; index < links[is_long].count; index++) {
            const struct registry_entry *link = registry_at(&links[is_long], index);
            visit(is_long ? "long link" : "link", link->key, link->values[0]);
        }
    }
}

void disappearing_links_unsettle(void)
{
    links[false].settled = links[true].settled = 0;
}

void disappearing_links_start_pass(void)
{
    registry_start_pass(&links[false]);
    registry_start_pass(&links[true]);
}

/* One that has been freed is dead too. */
static bool has_live_target(const struct registry_entry *link)
{
    return !link->values[0] || state_at(link->values[0]) & (heap.marked | STATE_CONDEMNED);
}

static bool has_unmarked_holder(const struct registry_entry *link)
{
    return state_at(link->key) & marking.unmarked_states;
}

static bool is_safe(const struct registry_entry *link, void *unused)
{
    (void)unused;
    return has_live_target(link) && !has_unmarked_holder(link);
}

bool disappearing_links_settle_some(size_t most)
{
    return registry_settle_some(&links[false], most, is_safe, NULL) &&
           registry_settle_some(&links[true], most, is_safe, NULL);
}

void disappearing_links_spare(struct marker *marker)
{
    for (const struct registry *registry = links; registry < links + COUNT_OF(links); registry++)
        FOR_EACH_UNSETTLED(registry, index)
    marker_mark(marker, registry_at(registry, index)->values[0]);
}

void disappearing_links_clear(bool is_long)
{
    struct registry *registry = &links[is_long];
    FOR_EACH_UNSETTLED(registry, index)
    {
        const struct registry_entry *link = registry_at(registry, index);
        if (has_live_target(link))
            continue;
        STORE_RELAXED(*(void **)link->key, NULL);
        registry_remove(registry, index);
    }
}

void disappearing_links_conclude(void)
{
    for (struct registry *registry = links; registry < links + COUNT_OF(links); registry++) {
        FOR_EACH_UNSETTLED(registry, index)
        {
            if (has_unmarked_holder(registry_at(registry, index)))
                registry_remove(registry, index);
        }
        registry->settled = registry->count;
    }
}
