/* A snapshot's blocks, summed up by stack and kind. */
#ifndef BESOM_COMMAND_CENSUS_H
#define BESOM_COMMAND_CENSUS_H

#include "snapshot/snapshot.h"

struct amount {
    uint64_t blocks, bytes;
};

static inline void amount_add(struct amount *sum, struct amount more)
{
    sum->blocks += more.blocks;
    sum->bytes += more.bytes;
}

struct tally {
    struct amount counted; /* reclaimed leaks included */
    /* Under sampling, how many blocks without a stack these are likely to stand for. */
    double unseen_blocks, unseen_bytes;
    uint64_t example; /* the address of one, or 0 if all were reclaimed */
};

struct census {
    struct tally (*stacks)[NODE_KIND_COUNT]; /* by the snapshot's numbers; the caller frees it */
    struct amount reachable, lost;           /* exact, even under sampling */
    struct amount reclaimed;                 /* a part of `lost` */
};

/* Leaves out the lost blocks for which `excluded`, if given, is not 0. */
struct census census_take(const struct snapshot *snapshot, const uint32_t *excluded);

/* All that is reachable, without what Besom's own unwinder allocated, which has a root of its own
 * and no stack. */
struct amount census_program_reachable(struct amount all, const struct snapshot *snapshot);

/* What was counted and what it stands for. */
struct amount tally_estimate(const struct tally *tally);

/* Moves the blocks that sampling left without a stack to the stacks that stand for them, so that
 * the counts are estimates and still add up to the totals. */
void census_share_out(struct census *census, const struct snapshot *snapshot);

/* From here up, a size is also given in a larger unit. */
enum { SCALED_BYTES_LEAST = 10 * KIB };

/* "48000 bytes (46.9 KiB) in 1000 blocks". */
struct amount_label {
    char text[96];
};
struct amount_label amount_label(struct amount amount);

#endif
