#include "schedule.h"

#include "mutator.h"

static const struct operation {
    const char *name;
    bool (*run)(int argument);
    int argument;
    unsigned times; /* in each phase */
    bool guards_blocks;
} operations[] = {
    { "store aligned", store, ALIGNED, 4, false },
    { "store unaligned", store, UNALIGNED, 8, false },
    { "store interior", store, INTERIOR, 4, false },
    { "store past the end", store, PAST_END, 8, false },
    { "store NaN-boxed", store, NAN_BOXED, 4, false },
    { "store tagged", store, TAGGED, 4, false },
    { "store with the barrier", store_with_barrier, 0, 4, false },
    { "store by copying", store_by_copy, 0, 4, false },
    { "begin writing", begin_write, 0, 4, false },
    { "end writing", end_write, 0, 4, false },
    { "drop a pointer", drop_pointer, 0, 4, false },
    { "pin", pin, 0, 3, false },
    { "unpin", unpin, 0, 3, false },
    { "allocate by malloc", allocate_by, MALLOC, 2, false },
    { "allocate by calloc", allocate_by, CALLOC, 2, false },
    { "allocate aligned", allocate_by, ALIGNED_ALLOC, 2, false },
    { "allocate plain", allocate_by, PLAIN, 2, false },
    { "allocate tracked", allocate_by, TRACKED, 2, false },
    { "allocate data", allocate_by, DATA, 2, false },
#define AT_EACH_SCALE(name, run, times)                                                       \
    { name " small", run, SMALL, times, false }, { name " large", run, LARGE, times, false }, \
        { name " sparse", run, SPARSE, 2, false },                                            \
    {                                                                                         \
        name " huge", run, HUGE, 2, false                                                     \
    }
    AT_EACH_SCALE("allocate", allocate_at, 2),
    AT_EACH_SCALE("free", free_at, 6),
    AT_EACH_SCALE("grow in place", grow_in_place, 16),
    AT_EACH_SCALE("grow by moving", grow_by_moving, 4),
    AT_EACH_SCALE("shrink in place", shrink_in_place, 4),
    AT_EACH_SCALE("shrink by moving", shrink_by_moving, 2),
    { "protect part of a block", protect, BLOCK, 6, true },
    { "unprotect part of a block", unprotect, BLOCK, 4, true },
    { "map over part of a block", map_over, BLOCK, 4, true },
#define WATCHED_OR_NOT(name, run, times)                   \
    { name " a small mapping", run, false, 1, false },     \
    {                                                      \
        name " a watched mapping", run, true, times, false \
    }
    WATCHED_OR_NOT("make", mapping_make, 1),
    WATCHED_OR_NOT("grow", mapping_grow, 3),
    WATCHED_OR_NOT("shrink", mapping_shrink, 2),
    WATCHED_OR_NOT("move", mapping_move, 3),
    WATCHED_OR_NOT("drop", mapping_drop, 1),
    { "protect a mapping", protect, MAPPING, 4, false },
    { "unprotect a mapping", unprotect, MAPPING, 4, false },
    { "map over a mapping", map_over, MAPPING, 3, false },
    { "fork and go on in the child", fork_and_go_on, true, 1, false },
    { "fork and go on in the parent", fork_and_go_on, false, 1, false },
};

/* NULL where that sort of collection has no such stage. */
static const char *const phases[COLLECTION_COUNT][STAGE_COUNT] = {
    [YOUNG] = { [IDLE] = "young: before", [SWEEPING] = "young: sweeping" },
    [FULL] = { [IDLE] = "full: before", [SWEEPING] = "full: sweeping" },
    [CONCURRENT] = { [IDLE] = "concurrent: before",
                     [CLEANING_QUEUED] = "concurrent: cleaning queued",
                     [CLEANING] = "concurrent: cleaning",
                     [MARKING] = "concurrent: marking",
                     [BETWEEN_ROUNDS] = "concurrent: between rounds",
                     [HARVEST_QUEUED] = "concurrent: harvest queued",
                     [HARVESTING] = "concurrent: harvesting",
                     [OUT_OF_TIME] = "concurrent: out of time",
                     [SWEEPING] = "concurrent: sweeping" },
    [FORKED] = { [IDLE] = "forked: before",
                 [TWIN_MARKING] = "forked: twin marking",
                 [VERDICT_HEARD] = "forked: verdict heard",
                 [VERDICT_PARTLY_APPLIED] = "forked: verdict partly applied",
                 [SWEEPING] = "forked: sweeping" },
};

static struct progress {
    unsigned wanted[COUNT(operations)], done[COUNT(operations)];
    unsigned wanted_in_all;
} progress[COLLECTION_COUNT][STAGE_COUNT];

void schedule_add(enum collection collection, bool may_guard_blocks)
{
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        struct progress *phase = &progress[collection][stage];
        for (size_t i = 0; phases[collection][stage] && i < COUNT(operations); i++) {
            unsigned times =
                may_guard_blocks || !operations[i].guards_blocks ? operations[i].times : 0;
            phase->wanted[i] += times;
            phase->wanted_in_all += times;
        }
    }
}

bool schedule_is_done(enum collection collection)
{
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
        if (progress[collection][stage].wanted_in_all)
            return false;
    return true;
}

static size_t choose(const struct progress *phase)
{
    size_t index = 0;
    for (size_t ticket = below(phase->wanted_in_all); ticket >= phase->wanted[index]; index++)
        ticket -= phase->wanted[index];
    return index;
}

void schedule_operate(enum collection collection, enum stage stage)
{
    struct progress *phase = &progress[collection][stage];
    if (!phase->wanted_in_all)
        return;
    size_t index = choose(phase);
    const struct operation *operation = &operations[index];
    if (getenv("MODEL_LOG"))
        fprintf(stderr, "%s: %s\n", phases[collection][stage], operation->name);
    bool happened = operation->run(operation->argument);
    shadow_trace(block_bury);
    phase->done[index] += happened;
    phase->wanted[index] -= happened;
    phase->wanted_in_all -= happened;
}

void schedule_print(void)
{
    for (enum collection collection = 0; collection < COLLECTION_COUNT; collection++)
        for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
            for (size_t i = 0; phases[collection][stage] && i < COUNT(operations); i++)
                printf("%u\t%s\t%s\n", progress[collection][stage].done[i],
                       phases[collection][stage], operations[i].name);
}
