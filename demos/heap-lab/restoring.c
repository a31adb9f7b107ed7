#include "restoring.h"

#include "plan.h"
#include "tracing.h"

static void plan_recorded_heap(struct plan *plan)
{
    plan_apply(plan, &(struct step){ .type = STEP_CLEAR });
    struct recorded_commands all = recording_commands();
    for (const struct recorded_command *command = all.first; command < all.end; command++)
        for (const struct step *step = command->steps.first; step < command->steps.end; step++)
            plan_apply(plan, step);
}

static void allocate_planned(const struct plan *plan, bool old)
{
    for (int id = 0; id < plan->fresh_id; id++)
        if (plan->blocks[id].exists && plan->blocks[id].is_old == old)
            block_allocate(id);
}

static void connect_as_planned(int id, const struct planned_block *block)
{
    block_set_root(id, block->is_root);
    for (int slot = 0; slot < REFERENCES_MOST; slot++)
        if (block->targets[slot] != NO_BLOCK)
            block_link(id, block->targets[slot]);
}

void restore_heap(void)
{
    static struct plan plan;
    plan_recorded_heap(&plan);
    blocks_clear();
    allocate_planned(&plan, true);
    tracing_age_all();
    allocate_planned(&plan, false);
    FOR_EACH_BLOCK(id)
        connect_as_planned(id, &plan.blocks[id]);
    blocks_use_ids_below(plan.fresh_id);
    recording_drop_loose_steps();
}
