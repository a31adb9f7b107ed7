/* A random program runs against a shadow model while this file steps the collector, so that each
 * operation is tried in each phase of each sort of collection.
 *
 *     [TEST_SEED=n] [MODEL_LOG=1] [BESOM_OPTIONS=...] model little-plain|few-large|many-large
 *
 * There is one thread and no real clock, so a seed replays a run. MODEL_LOG names each operation.
 */
#include "climate.h"
#include "garbage.h"
#include "mutator.h"
#include "schedule.h"
#include "survival.h"

enum {
    COLLECTIONS_MOST = 5000,
    LITTERED_BLOCKS = 6,
    /* In one phase of one collection. Many more, and later stores would expose what a missed one
     * hid. */
    OPERATIONS_MOST = 10,
};

static enum climate climate;
static enum collection sorts[] = { YOUNG, FULL, CONCURRENT };

static void operate(enum collection collection, enum stage stage, size_t count)
{
    for (; count > 0 && stepper_stage() == stage; count--) {
        schedule_operate(collection, stage);
        check_cells();
    }
}

/* False if the marking was dropped, as it is by a fork. */
static bool mark_concurrently(enum collection collection)
{
    size_t allowances[STAGE_COUNT];
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
        allowances[stage] = between(1, OPERATIONS_MOST);
    for (enum stage stage; (stage = stepper_stage()) != IDLE && stage != SWEEPING;) {
        size_t count = stage == MARKING || stage == HARVESTING || stage == BETWEEN_ROUNDS
                           ? below(allowances[stage] + 1)
                           : allowances[stage];
        allowances[stage] -= count;
        operate(collection, stage, count);
        if (stepper_stage() != IDLE && one_in(1000))
            stepper_abandon();
        if (stepper_stage() != IDLE)
            stepper_advance(between(1, 1 << below(9)), !one_in(3));
    }
    return stepper_stage() == SWEEPING;
}

static void sweep(enum collection collection)
{
    while (stepper_stage() == SWEEPING) {
        if (!one_in(3))
            operate(collection, SWEEPING, between(1, OPERATIONS_MOST));
        if (stepper_stage() == SWEEPING)
            stepper_advance(between(1, 32), false);
    }
}

/* The operations leave few blocks to die young. */
static void litter(void)
{
    for (int i = 0; i < LITTERED_BLOCKS; i++)
        block_create(any_allocator(), one_in(2) ? SMALL : LARGE);
    shadow_trace(block_bury);
}

static void collect(enum collection collection)
{
    climate_restore(climate);
    litter();
    operate(collection, IDLE, between(1, OPERATIONS_MOST));
    garbage_expect(collection);
    collection = stepper_start(collection);
    CHECK(stepper_stage() != IDLE);
    if (collection >= CONCURRENT && !mark_concurrently(collection))
        return;
    check_marks();
    sweep(collection);
    check_contents();
    garbage_account(collection);
}

/* One whose schedule is done still comes now and then, since each follows the others' work. */
static enum collection choose_collection(void)
{
    for (;;) {
        enum collection collection = sorts[below(COUNT(sorts))];
        if (stepper_can_start(collection) && (!schedule_is_done(collection) || one_in(8)))
            return collection;
    }
}

static void run_schedule(bool may_guard_blocks)
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT(sorts); i++)
        schedule_add(sorts[i], may_guard_blocks);
    for (size_t i = 0; i < COUNT(sorts); i++)
        for (; !schedule_is_done(sorts[i]) && count < COLLECTIONS_MOST; count++)
            collect(choose_collection());
    if (count == COLLECTIONS_MOST) {
        schedule_print();
        fflush(stdout);
        fail("some operation keeps failing to happen in some phase");
    }
}

int main(int count, char **arguments)
{
    if (count != 2 || (climate = climate_named(arguments[1])) == CLIMATE_COUNT)
        fail("usage: model little-plain|few-large|many-large");
    fork_supervised();
    stepper_take_over();
    shadow_create();
    garbage_init();
    if (climate != LITTLE_PLAIN && !stepper_can_track_pages())
        sorts[COUNT(sorts) - 1] = FORKED;
    run_schedule(false);
    run_schedule(true);
    for (size_t i = 0; i < COUNT(sorts); i++)
        garbage_check(sorts[i]);
    struct besom_stats stats;
    besom_get_stats(&stats, sizeof stats);
    CHECK(stats.collections_skipped == 0);
    schedule_print();
    return 0;
}
