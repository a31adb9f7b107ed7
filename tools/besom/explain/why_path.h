/* The paths that `besom why` prints, from a root to a block. */
#ifndef BESOM_COMMAND_WHY_PATH_H
#define BESOM_COMMAND_WHY_PATH_H

#include "snapshot/census.h"

/* The reachable blocks among `chosen` whose shortest paths start at one variable, frame or mapping.
 */
struct holder {
    const struct snapshot_root *root; /* at which the path to `nearest` starts */
    uint32_t nearest, depth;
    struct amount held;
};

struct holders {
    struct holder **items; /* the one that holds most comes first */
    size_t count;
};

/* `chosen` has an entry for each block. */
struct holders holders_find(const struct snapshot *snapshot, const bool *chosen);
void holders_free(struct holders holders);

/* `retained` is from snapshot_retained. */
void holder_print_path(const struct holder *holder, struct snapshot *snapshot,
                       const uint64_t *retained);

/* Prints the shortest way from a block that is in a cycle back to itself. */
void cycle_print(struct snapshot *snapshot, uint32_t block);

/* Where the block was allocated, on one line. The caller frees it. */
char *block_origin(struct snapshot *snapshot, uint32_t block);

#endif
