#include "plan.h"

#include <string.h>

static void add_block(struct plan *plan, int id, bool is_old)
{
    plan->blocks[id] = (struct planned_block){ .exists = true, .is_old = is_old };
    for (int slot = 0; slot < REFERENCES_MOST; slot++)
        plan->blocks[id].targets[slot] = NO_BLOCK;
    if (id >= plan->fresh_id)
        plan->fresh_id = id + 1;
}

static void replace_target(struct planned_block *block, int present, int wanted)
{
    for (int slot = 0; slot < REFERENCES_MOST; slot++) {
        if (block->targets[slot] == present) {
            block->targets[slot] = wanted;
            return;
        }
    }
}

void plan_apply(struct plan *plan, const struct step *step)
{
    switch (step->type) {
    case STEP_CLEAR:
        memset(plan->blocks, 0, (size_t)plan->fresh_id * sizeof *plan->blocks);
        plan->fresh_id = 0;
        break;
    case STEP_ALLOCATE:
        add_block(plan, step->block, step->old);
        break;
    case STEP_LINK:
        replace_target(&plan->blocks[step->from], NO_BLOCK, step->block);
        break;
    case STEP_UNLINK:
    case STEP_RELEASE:
        replace_target(&plan->blocks[step->from], step->block, NO_BLOCK);
        break;
    case STEP_ROOT:
    case STEP_UNROOT:
        plan->blocks[step->block].is_root = step->type == STEP_ROOT;
        break;
    case STEP_PROMOTE:
        plan->blocks[step->block].is_old = true;
        break;
    case STEP_SWEEP:
    case STEP_FREE:
        plan->blocks[step->block].exists = false;
        break;
    default:
        break;
    }
}

bool plan_has_reference(const struct plan *plan, int from, int to)
{
    for (int slot = 0; slot < REFERENCES_MOST; slot++)
        if (plan->blocks[from].targets[slot] == to)
            return true;
    return false;
}

static bool block_dangles(const struct plan *plan, const struct planned_block *block)
{
    if (!block->exists)
        return block->is_root;
    for (int slot = 0; slot < REFERENCES_MOST; slot++)
        if (block->targets[slot] != NO_BLOCK && !plan->blocks[block->targets[slot]].exists)
            return true;
    return false;
}

bool plan_dangles(const struct plan *plan)
{
    for (int id = 0; id < plan->fresh_id; id++)
        if (block_dangles(plan, &plan->blocks[id]))
            return true;
    return false;
}
