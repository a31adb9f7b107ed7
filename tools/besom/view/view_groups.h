/* A snapshot boiled down to a few hundred groups, however many blocks and sites it has. */
#ifndef BESOM_COMMAND_VIEW_GROUPS_H
#define BESOM_COMMAND_VIEW_GROUPS_H

#include "snapshot/census.h"

/* A group's kind is this, or the enum node_kind of its blocks. */
enum { GROUP_OF_ROOTS = NODE_KIND_COUNT };

/* Blocks of one kind from one site, or without a stack and of one size; or roots of one name. */
struct group {
    unsigned kind;
    struct amount amount;      /* an estimate, for a sampled site; for roots, what they lead to */
    uint64_t reclaimed_blocks; /* those of `amount` that are no longer in the heap */
    size_t folded_count; /* if not 0, it stands for so many groups that were too small to list */
    struct {
        uint32_t *items; /* the numbers of its stacks, with 0 for each size; or of its roots */
        size_t count;
    } members;
};

/* The largest of each kind come first. */
struct groups {
    struct group *items;
    size_t count;
    uint16_t *of_block, *of_root;
};

struct size_range {
    uint64_t least, most;
};

/* The sizes that share a group with this one, where no stack tells them apart. */
struct size_range group_size_range(uint64_t size);

struct groups groups_of_blocks(struct snapshot *snapshot);

/* `held` gives what each root leads to. */
void groups_add_roots(struct groups *groups, const struct snapshot *snapshot,
                      const struct amount *held);

void groups_free(struct groups *groups);

#endif
