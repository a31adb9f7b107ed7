/* A snapshot's blocks, sorted and grouped as Valgrind does it. */
#ifndef BESOM_MEMCHECK_LOSS_RECORDS_H
#define BESOM_MEMCHECK_LOSS_RECORDS_H

#include "snapshot/census.h"
#include "suppressions/suppressions.h"

struct loss_record {
    unsigned kind; /* one LEAK_ bit */
    struct amount amount;
    uint64_t indirect_bytes; /* that are lost through these blocks */
    const struct call_stack *stack;
    const struct return_address *calls; /* those that tell it from others, after operator new */
    size_t call_count;
    uint32_t allocator;
};

struct loss_records {
    struct loss_record *items; /* the smallest first; the caller frees them */
    size_t count;
};

/* Takes an analysed snapshot. Stacks count as one if so many of their frames are the same. */
struct loss_records loss_records_of(struct snapshot *snapshot, size_t frames);

/* For suppressions. The caller frees its frames. */
struct leak leak_of(const struct call_stack *stack, unsigned kind);

#endif
