/* The pacer's advice, given reports of collections that never ran. */
#include "collect/pacer.h"

#include "base/options.h"
#include "os/clock.h"
#include "unit.h"

#include <besom.h>

static int start_afresh(void **state)
{
    options.growth = 100;
    options.limit = 0;
    options.young = false;
    options.concurrent = true;
    pacer_init();
    return 0;
}

/* As much garbage again was found. */
static void note_full(size_t live)
{
    pacer_note_collection(
        &(struct collection_report){ .in_use_at_end = 2 * live + pacer_threshold(),
                                     .marked = live,
                                     .reclaimed = live + pacer_threshold(),
                                     .time = 10 * MILLISECOND });
}

static void collection_is_due_before_the_heap_outgrows_the_option(void **state)
{
    struct generator random = generator_seeded();
    for (size_t round = 0; round < scaled(1000); round++) {
        size_t live = (8 + random_below(&random, 4000)) * MIB;
        options.growth = (unsigned)(25 + random_below(&random, 400));
        note_full(live);
        size_t headroom = live / 100 * options.growth;
        assert_in_range(pacer_threshold(), live + headroom / 5, live + headroom);
        assert_int_equal(pacer_advise(pacer_threshold() - 1), ADVISE_NOTHING);
        assert_int_equal(pacer_advise(pacer_threshold()),
                         live >= 16 * MIB ? ADVISE_CONCURRENT : ADVISE_FULL);
    }
}

static void limit_takes_headroom_but_never_all(void **state)
{
    options.limit = 400 * MIB;
    pacer_init();
    note_full(200 * MIB);
    assert_in_range(pacer_threshold(), 201 * MIB, 300 * MIB);
    note_full(500 * MIB);
    assert_in_range(pacer_threshold(), 501 * MIB, 532 * MIB);
}

static void young_collections_stop_when_they_reclaim_nothing(void **state)
{
    options.young = true;
    note_full(64 * MIB);
    assert_int_equal(pacer_advise(pacer_threshold()), ADVISE_YOUNG);
    pacer_note_collection(&(struct collection_report){
        .young = true, .in_use_at_end = 65 * MIB, .marked = MIB, .time = SECOND });
    assert_int_equal(pacer_advise(pacer_threshold()), ADVISE_CONCURRENT);
}

static void skip_waits_for_growth(void **state)
{
    pacer_note_skip(100 * MIB);
    assert_int_equal(pacer_advise(120 * MIB), ADVISE_NOTHING);
    assert_int_not_equal(pacer_advise(125 * MIB), ADVISE_NOTHING);
}

static void marking_earns_the_runway(void **state)
{
    note_full(100 * MIB);
    pacer_note_concurrent_start(140 * MIB);
    assert_false(pacer_is_behind(150 * MIB, 0));
    assert_true(pacer_is_behind(180 * MIB, 0));
    assert_false(pacer_is_behind(180 * MIB, 100 * MIB));
    assert_true(pacer_is_late(201 * MIB) && !pacer_is_overdue(201 * MIB));
    assert_true(pacer_is_overdue(251 * MIB));
}

static bool is_overdue_after(size_t growth, size_t earlier_request, size_t request)
{
    pacer_note_step(190 * MIB - growth, earlier_request);
    pacer_note_step(190 * MIB, request);
    return pacer_is_overdue(190 * MIB);
}

static void only_a_run_of_large_blocks_that_stay_makes_marking_overdue(void **state)
{
    note_full(100 * MIB);
    pacer_note_concurrent_start(180 * MIB);
    assert_true(is_overdue_after(10 * MIB, 10 * MIB, 10 * MIB));
    assert_false(is_overdue_after(MIB, MIB, MIB));
    assert_false(is_overdue_after(10 * MIB, 32 * KIB, 10 * MIB));
    assert_false(is_overdue_after(0, 10 * MIB, 10 * MIB));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(young_collections_stop_when_they_reclaim_nothing, start_afresh),
        cmocka_unit_test_setup(collection_is_due_before_the_heap_outgrows_the_option, start_afresh),
        cmocka_unit_test_setup(limit_takes_headroom_but_never_all, start_afresh),
        cmocka_unit_test_setup(marking_earns_the_runway, start_afresh),
        cmocka_unit_test_setup(only_a_run_of_large_blocks_that_stay_makes_marking_overdue,
                               start_afresh),
        cmocka_unit_test_setup(skip_waits_for_growth, start_afresh),
    };
    besom_disable();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
