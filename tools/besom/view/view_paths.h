/* For each group of a snapshot's blocks, the path to one that is typical of it. */
#ifndef BESOM_COMMAND_VIEW_PATHS_H
#define BESOM_COMMAND_VIEW_PATHS_H

#include "view/view_groups.h"

/* The end of a shortest path to a block: from a root, or else from a direct leak or a cycle. */
struct path_end {
    uint32_t origin; /* its root's place in `roots`; for a lost block, its first block */
    uint32_t length; /* in blocks, this one included */
    /* The last block on it that is in another group, or NO_NODE. A list from one site is thus
     * crossed in one hop, however long it is. */
    uint32_t before;
};

struct path_end *paths_find(const struct snapshot *snapshot, const struct groups *groups);

/* What the shortest paths from each root lead to. */
struct amount *paths_sum_by_root(const struct snapshot *snapshot, const struct path_end *ends);

struct example {
    uint32_t block; /* NO_NODE if all of the group's were reclaimed */
    double share; /* of the group's blocks, those whose paths start in the same group as its own */
};

/* One for each group of blocks; `groups` must have its roots by now. The caller frees all these. */
struct example *paths_choose_examples(const struct snapshot *snapshot, const struct groups *groups,
                                      const struct path_end *ends);

#endif
