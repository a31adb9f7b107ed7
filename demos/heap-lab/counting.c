/* Counting never asks whether a root can reach a block, only whether anything points to it. Each
 * block of a cycle has the one before it, so a cycle is never freed. */
#include "counting.h"

#include "blocks.h"
#include "recording.h"

#include <stddef.h>

/* The blocks whose count is 0, waiting to be freed. */
struct worklist {
    int ids[BLOCKS_MOST];
    int length;
};

static void count_references(void)
{
    FOR_EACH_BLOCK(id)
        node_of(id)->count = block_is_root(id);
    FOR_EACH_BLOCK(id) {
        const struct node *node = node_of(id);
        for (int slot = 0; slot < REFERENCES_MOST; slot++)
            if (node->references[slot])
                node->references[slot]->count++;
    }
    FOR_EACH_BLOCK(id)
        record((struct step){ .type = STEP_COUNT, .block = id, .count = node_of(id)->count });
}

static void queue_if_unused(struct worklist *worklist, const struct node *node)
{
    if (node->count > 0)
        return;
    worklist->ids[worklist->length++] = node->id;
    record((struct step){ .type = STEP_QUEUE, .block = node->id, .from = NO_BLOCK });
}

static void release_references(struct worklist *worklist, const struct node *node)
{
    for (int slot = 0; slot < REFERENCES_MOST; slot++) {
        struct node *target = node->references[slot];
        if (!target)
            continue;
        target->count--;
        record((struct step){
            .type = STEP_RELEASE, .from = node->id, .block = target->id, .count = target->count });
        queue_if_unused(worklist, target);
    }
}

void counting_collect(void)
{
    struct worklist worklist = { .length = 0 };
    count_references();
    FOR_EACH_BLOCK(id)
        queue_if_unused(&worklist, node_of(id));
    while (worklist.length > 0) {
        int id = worklist.ids[--worklist.length];
        release_references(&worklist, node_of(id));
        block_free(id);
        record((struct step){ .type = STEP_FREE, .block = id });
    }
}
