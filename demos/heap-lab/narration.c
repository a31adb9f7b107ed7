#include "narration.h"

#include "blocks.h"

#include <stdio.h>

static void narrate_start(const struct step *step)
{
    static const char *const titles[] = {
        [COLLECT_FULL] = "full collection",
        [COLLECT_YOUNG] = "young collection",
        [COLLECT_COUNTS] = "collection by reference counts",
    };
    printf("%s%s\n", step->automatic ? "automatic " : "", titles[step->kind]);
}

static void print_ids(const char *label, const bool chosen[IDS_MOST])
{
    bool any = false;
    fputs(label, stdout);
    for (int id = 0; id < IDS_MOST; id++) {
        if (chosen[id])
            printf(" %d", id);
        any |= chosen[id];
    }
    puts(any ? "" : " none");
}

/* Blocks that the command allocated after its collection were not kept by it. */
static void narrate_outcome(struct steps command)
{
    bool kept[IDS_MOST] = { false };
    bool freed[IDS_MOST] = { false };
    FOR_EACH_BLOCK(id)
        kept[id] = true;
    for (const struct step *step = command.first; step < command.end; step++) {
        if (step->type == STEP_ALLOCATE)
            kept[step->block] = false;
        if (step->type == STEP_SWEEP || step->type == STEP_FREE)
            freed[step->block] = true;
    }
    print_ids("kept: ", kept);
    print_ids("freed:", freed);
}

static void narrate_step(const struct step *step, struct steps command)
{
    switch (step->type) {
    case STEP_CLEAR:
        puts("the heap is empty");
        break;
    case STEP_ALLOCATE:
        printf("allocated %d\n", step->block);
        break;
    case STEP_LINK:
        printf("added %d -> %d\n", step->from, step->block);
        break;
    case STEP_UNLINK:
        printf("dropped %d -> %d\n", step->from, step->block);
        break;
    case STEP_ROOT:
        printf("%d is a root\n", step->block);
        break;
    case STEP_UNROOT:
        printf("%d is no longer a root\n", step->block);
        break;
    case STEP_COLLECT:
        narrate_start(step);
        break;
    case STEP_FIND_ROOT:
        printf("  root        %d\n", step->block);
        break;
    case STEP_REMEMBERED:
        printf("  remembered  %d -> %d\n", step->from, step->block);
        break;
    case STEP_QUEUE:
        if (step->from == NO_BLOCK)
            printf("  queue       %d\n", step->block);
        else
            printf("  queue       %d, found in %d\n", step->block, step->from);
        break;
    case STEP_MARK:
        printf("  mark        %d\n", step->block);
        break;
    case STEP_SWEEP:
        printf("  sweep       %d\n", step->block);
        break;
    case STEP_PROMOTE:
        printf("  promote     %d\n", step->block);
        break;
    case STEP_COUNT:
        printf("  count       %d has %d\n", step->block, step->count);
        break;
    case STEP_RELEASE:
        printf("  release     %d -> %d, which now has %d\n", step->from, step->block, step->count);
        break;
    case STEP_FREE:
        printf("  free        %d\n", step->block);
        break;
    case STEP_DONE:
        narrate_outcome(command);
        break;
    }
}

void narrate_steps(struct steps steps)
{
    for (const struct step *step = steps.first; step < steps.end; step++)
        narrate_step(step, steps);
}

static void narrate_block(const struct node *node)
{
    printf("%5d  %-5s  %-4s ", node->id, block_is_old(node->id) ? "old" : "young",
           block_is_root(node->id) ? "yes" : "no");
    bool any = false;
    for (int slot = 0; slot < REFERENCES_MOST; slot++) {
        if (node->references[slot]) {
            printf(" %d", node->references[slot]->id);
            any = true;
        }
    }
    puts(any ? "" : " -");
}

void narrate_heap(void)
{
    puts(blocks_count() > 0 ? "block  age    root  refers to" : "the heap is empty");
    FOR_EACH_BLOCK(id)
        narrate_block(node_of(id));
}
