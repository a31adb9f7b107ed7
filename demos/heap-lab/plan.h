/* A heap on paper: what some steps would leave, worked out with no real block. */
#ifndef HEAP_LAB_PLAN_H
#define HEAP_LAB_PLAN_H

#include "recording.h"

struct planned_block {
    bool exists, is_old, is_root;
    int targets[REFERENCES_MOST]; /* slot for slot as in the real block; NO_BLOCK where unused */
};

/* All zeros is the empty heap. */
struct plan {
    int fresh_id;
    struct planned_block blocks[IDS_MOST];
};

/* The step must be one that the heap allows. */
void plan_apply(struct plan *plan, const struct step *step);

bool plan_has_reference(const struct plan *plan, int from, int to);

/* Whether a root or a reference leads to a block that is gone. */
bool plan_dangles(const struct plan *plan);

#endif
