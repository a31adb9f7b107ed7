#include "weak/uncollectable.h"

#include "heap/size_class.h"
#include "os/address_map.h"
#include "weak/annotation_record.h"

enum { GROUP_BYTES = 64 * GRANULE_BYTES };

/* Both by a group's address. The first holds a bit for each granule at which an object starts. The
 * second lists the groups that have gained one since the last marking. */
static struct address_map groups, recent_groups;

static uintptr_t group_of(uintptr_t block)
{
    return align_down(block, GROUP_BYTES);
}

static uintptr_t bit_of(uintptr_t block)
{
    return (uintptr_t)1 << block % GROUP_BYTES / GRANULE_BYTES;
}

static uintptr_t lowest_block(uintptr_t group, uintptr_t bits)
{
    return group + (size_t)__builtin_ctzl(bits) * GRANULE_BYTES;
}

static uintptr_t bits_in(uintptr_t group)
{
    const uintptr_t *bits = address_map_find(&groups, group);
    return bits ? *bits : 0;
}

bool uncollectable_add(uintptr_t block)
{
    uintptr_t group = group_of(block);
    lock_take(LOCK_ANNOTATIONS);
    annotations_flag_block(block, FLAG_ANNOTATED);
    bool added = address_map_put(&recent_groups, group, 0) &&
                 address_map_put(&groups, group, bits_in(group) | bit_of(block));
    lock_give(LOCK_ANNOTATIONS);
    return added;
}

bool uncollectable_exist(void)
{
    return LOAD_RELAXED(groups.count);
}

void uncollectable_remove(uintptr_t block)
{
    uintptr_t *bits = block % GRANULE_BYTES ? NULL : address_map_find(&groups, group_of(block));
    if (bits && !(*bits &= ~bit_of(block)))
        address_map_remove(&groups, group_of(block));
}

void uncollectable_visit(void (*visit)(uintptr_t block))
{
    for (size_t i = 0; i < groups.capacity; i++) {
        struct address_entry entry = groups.entries[i];
        for (uintptr_t bits = entry.address ? entry.value : 0; bits; bits &= bits - 1)
            visit(lowest_block(entry.address, bits));
    }
}

void uncollectable_mark(struct marker *marker, bool only_recent)
{
    const struct address_map *listed = only_recent ? &recent_groups : &groups;
    for (size_t i = 0; i < listed->capacity; i++) {
        uintptr_t group = listed->entries[i].address;
        for (uintptr_t bits = group ? bits_in(group) : 0; bits; bits &= bits - 1)
            marker_mark(marker, lowest_block(group, bits));
    }
    address_map_clear(&recent_groups);
}
