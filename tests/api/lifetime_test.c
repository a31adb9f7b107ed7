/* Pins, weak references and finalizers. Each test runs on small blocks and on large ones. */
#include "api.h"

static size_t size;

static struct {
    size_t count;
    hidden block, data;
    pthread_t thread;
} finalized;

static besom_weak *volatile weak, *volatile other_weak;

static hidden target_new(void)
{
    return hidden_new(BESOM_TRACKED, size);
}

static hidden inside(hidden block)
{
    return hide((char *)reveal(block) + size / 2);
}

static hidden weak_target(besom_weak *handle)
{
    return hide(besom_weak_get(handle));
}

static void note_run(void *block, void *data)
{
    finalized.count++;
    finalized.block = hide(block);
    finalized.data = hide(data);
    finalized.thread = pthread_self();
}

NOINLINE static void set_finalizer(hidden block, void (*run)(void *, void *), hidden data)
{
    assert_int_equal(besom_set_finalizer(reveal(block), run, reveal(data)), 0);
}

static hidden finalizable_new(void (*run)(void *, void *))
{
    hidden block = target_new();
    set_finalizer(block, run, hide(NULL));
    return block;
}

static void pins_nest_and_keep_what_the_block_reaches(void **state)
{
    hidden block = target_new();
    assert_int_equal(besom_pin(reveal(block)), 0);
    assert_int_equal(besom_pin(reveal(inside(block))), 0);
    hidden child = target_new();
    link_to(block, 0, child);
    collect_young();
    besom_unpin(reveal(block));
    collect_full();
    assert_true(is_allocated(block) && is_allocated(child));
    besom_unpin(reveal(inside(block)));
    collect_full();
    assert_false(is_allocated(block) || is_allocated(child));
}

static void unmatched_unpin_does_not_cancel_a_later_pin(void **state)
{
    hidden block = target_new();
    besom_unpin(reveal(block));
    besom_pin(reveal(block));
    collect_full();
    assert_true(is_allocated(block));
    besom_unpin(reveal(block));
}

static void only_a_block_takes_a_pin_or_a_finalizer(void **state)
{
    hidden freed = target_new();
    free(reveal(freed));
    const hidden addresses[] = { hide(NULL), hide(&state), freed };
    for (size_t i = 0; i < COUNT(addresses); i++) {
        assert_int_equal(besom_pin(reveal(addresses[i])), EINVAL);
        assert_int_equal(besom_set_finalizer(reveal(addresses[i]), note_run, NULL), EINVAL);
        besom_unpin(reveal(addresses[i]));
    }
}

static void weak_reference_lasts_as_long_as_its_block(void **state)
{
    hidden block = target_new();
    hold(&roots[0], block);
    weak = besom_weak_new(reveal(block));
    other_weak = besom_weak_new(reveal(inside(block)));
    collect_young();
    collect_full();
    roots[0] = NULL;
    collect_young();
    assert_int_equal(weak_target(weak), block);
    assert_int_equal(weak_target(other_weak), inside(block));
    collect_full();
    assert_null(besom_weak_get(weak));
    assert_null(besom_weak_get(other_weak));
    assert_false(is_allocated(block));
}

static void young_collection_clears_a_weak_reference_to_a_young_block(void **state)
{
    weak = besom_weak_new(reveal(target_new()));
    assert_non_null(besom_weak_get(weak));
    collect_young();
    assert_null(besom_weak_get(weak));
}

static void weak_reference_to_what_is_no_block_is_never_cleared(void **state)
{
    weak = besom_weak_new(&finalized);
    other_weak = besom_weak_new(NULL);
    collect_full();
    assert_ptr_equal(besom_weak_get(weak), &finalized);
    assert_non_null(other_weak);
    assert_null(besom_weak_get(other_weak));
}

static void dropped_or_freed_handle_is_reclaimed_and_never_written_again(void **state)
{
    hidden block = old_new(0, BESOM_TRACKED, size);
    hidden handles[64];
    void *occupants[5000];
    for (size_t i = 0; i < COUNT(handles); i++)
        handles[i] = hide(besom_weak_new(reveal(block)));
    for (size_t i = 0; i < COUNT(handles); i += 2)
        free(reveal(handles[i]));
    collect_full();
    for (size_t i = 0; i < COUNT(handles); i++)
        assert_false(is_allocated(handles[i]));
    for (size_t i = 0; i < COUNT(occupants); i++)
        occupants[i] = memset(allocate(BESOM_DATA, 16), 0xee, 16);
    roots[0] = NULL;
    free(reveal(block));
    for (size_t i = 0; i < COUNT(occupants); i++)
        assert_true(is_filled_with(occupants[i], 16, 0xee));
}

static void finalizer_runs_once_and_only_when_asked(void **state)
{
    hidden block = old_new(0, BESOM_TRACKED, size);
    set_finalizer(inside(block), note_run, hide(&finalized));
    collect_full();
    assert_int_equal(besom_run_finalizers(), 0);
    roots[0] = NULL;
    collect_full();
    make_garbage(20 * MB);
    collect_full();
    assert_int_equal(finalized.count, 0);
    assert_int_equal(besom_run_finalizers(), 1);
    assert_int_equal(finalized.block, block);
    assert_int_equal(finalized.data, hide(&finalized));
    assert_true(pthread_equal(finalized.thread, pthread_self()));
    collect_full();
    assert_false(is_allocated(block));
    assert_int_equal(besom_run_finalizers(), 0);
    assert_int_equal(finalized.count, 1);
}

static void young_collection_finalizes_only_young_blocks(void **state)
{
    set_finalizer(old_new(0, BESOM_TRACKED, size), note_run, hide(NULL));
    hidden young = finalizable_new(note_run);
    roots[0] = NULL;
    collect_young();
    assert_int_equal(besom_run_finalizers(), 1);
    assert_int_equal(finalized.block, young);
}

static void every_finalizer_in_a_cycle_runs(void **state)
{
    hidden first = finalizable_new(note_run);
    hidden second = finalizable_new(note_run);
    link_to(first, 0, second);
    link_to(second, 0, first);
    collect_full();
    assert_int_equal(besom_run_finalizers(), 2);
    collect_full();
    assert_false(is_allocated(first) || is_allocated(second));
}

static void expect_children_after_collecting(void *block, void *data)
{
    collect_full();
    CHECK(besom_base(block) && besom_base(*(void **)block));
    CHECK(besom_base(data) && besom_base(*(void **)data));
}

static void all_that_the_block_and_the_data_reach_is_intact(void **state)
{
    hidden block = old_new(0, BESOM_TRACKED, size);
    hidden data = target_new();
    link_to(block, 0, target_new());
    link_to(data, 0, target_new());
    set_finalizer(block, expect_children_after_collecting, data);
    collect_young();
    collect_full();
    roots[0] = NULL;
    collect_full();
    collect_full();
    assert_int_equal(besom_run_finalizers(), 1);
    collect_full();
    assert_false(is_allocated(block) || is_allocated(data));
}

static void data_that_points_to_its_block_does_not_keep_it(void **state)
{
    hidden block = target_new();
    hidden data = target_new();
    link_to(data, 0, block);
    set_finalizer(block, note_run, data);
    collect_full();
    assert_int_equal(besom_run_finalizers(), 1);
}

static void revive(void *block, void *data)
{
    CHECK(!besom_weak_get(weak) && !besom_weak_get(other_weak));
    roots[0] = block;
}

static void weak_references_are_cleared_first_and_revival_does_not_undo_it(void **state)
{
    hidden block = finalizable_new(revive);
    hidden child = target_new();
    link_to(block, 0, child);
    weak = besom_weak_new(reveal(block));
    other_weak = besom_weak_new(reveal(child));
    collect_full();
    assert_int_equal(besom_run_finalizers(), 1);
    collect_full();
    assert_true(is_allocated(block) && is_allocated(child));
    assert_null(besom_weak_get(weak));
    roots[0] = NULL;
    collect_full();
    assert_int_equal(besom_run_finalizers(), 0);
    assert_false(is_allocated(block));
}

static void set_another(void *block, void *data)
{
    CHECK(besom_set_finalizer(block, note_run, data) == 0);
}

static void finalizer_may_give_its_block_another(void **state)
{
    finalizable_new(set_another);
    for (size_t round = 0; round < 2; round++) {
        collect_full();
        assert_int_equal(besom_run_finalizers(), 1);
        assert_int_equal(finalized.count, round);
    }
}

static void later_finalizer_replaces_the_earlier_and_null_removes_it(void **state)
{
    hidden replaced = finalizable_new(revive);
    hidden removed = finalizable_new(revive);
    set_finalizer(replaced, note_run, hide(NULL));
    set_finalizer(removed, NULL, hide(NULL));
    collect_full();
    assert_false(is_allocated(removed));
    assert_int_equal(besom_run_finalizers(), 1);
    assert_int_equal(finalized.block, replaced);
}

static void free_partner(void *block, void *data)
{
    free(*(void **)block);
}

static void free_cancels_a_finalizer_that_is_already_due(void **state)
{
    hidden first = finalizable_new(free_partner);
    hidden second = finalizable_new(free_partner);
    link_to(first, 0, second);
    link_to(second, 0, first);
    collect_full();
    assert_int_equal(besom_run_finalizers(), 1);
}

static hidden annotated_new(enum besom_kind kind)
{
    hidden block = hidden_new(kind, size);
    besom_pin(reveal(block));
    weak = besom_weak_new(reveal(block));
    set_finalizer(block, note_run, hide(NULL));
    return block;
}

/* The next block may well have the same address, and must not inherit anything. */
static void expect_annotations_ended(enum besom_kind kind, hidden block)
{
    assert_null(besom_weak_get(weak));
    hidden next = hidden_new(kind, size);
    collect_full();
    assert_false(is_allocated(block) || is_allocated(next));
    assert_int_equal(besom_run_finalizers(), 0);
}

static void free_ends_pins_weak_references_and_the_finalizer(void **state)
{
    FOR_EACH_KIND(kind)
    {
        hidden block = annotated_new(kind);
        free(reveal(block));
        expect_annotations_ended(kind, block);
    }
}

static void realloc_ends_them_only_if_it_moves_the_block(void **state)
{
    FOR_EACH_KIND(kind)
    {
        hidden block = annotated_new(kind);
        assert_int_equal(hide(realloc(reveal(block), size - 1)), block);
        collect_full();
        assert_int_equal(weak_target(weak), block);
        hidden moved = hide(realloc(reveal(block), size == SMALL ? LARGE : SMALL));
        assert_int_not_equal(moved, block);
        expect_annotations_ended(kind, moved);
    }
}

static int set_up(void **state)
{
    weak = other_weak = NULL;
    start_afresh(state);
    memset(&finalized, 0, sizeof finalized);
    return 0;
}

#undef TEST
#define TEST(function) cmocka_unit_test_setup(function, set_up)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(pins_nest_and_keep_what_the_block_reaches),
        TEST(unmatched_unpin_does_not_cancel_a_later_pin),
        TEST(only_a_block_takes_a_pin_or_a_finalizer),
        TEST(weak_reference_lasts_as_long_as_its_block),
        TEST(young_collection_clears_a_weak_reference_to_a_young_block),
        TEST(weak_reference_to_what_is_no_block_is_never_cleared),
        TEST(dropped_or_freed_handle_is_reclaimed_and_never_written_again),
        TEST(finalizer_runs_once_and_only_when_asked),
        TEST(young_collection_finalizes_only_young_blocks),
        TEST(every_finalizer_in_a_cycle_runs),
        TEST(all_that_the_block_and_the_data_reach_is_intact),
        TEST(data_that_points_to_its_block_does_not_keep_it),
        TEST(weak_references_are_cleared_first_and_revival_does_not_undo_it),
        TEST(finalizer_may_give_its_block_another),
        TEST(later_finalizer_replaces_the_earlier_and_null_removes_it),
        TEST(free_cancels_a_finalizer_that_is_already_due),
        TEST(free_ends_pins_weak_references_and_the_finalizer),
        TEST(realloc_ends_them_only_if_it_moves_the_block),
    };
    size = SMALL;
    int failed = cmocka_run_group_tests_name("small blocks", tests, NULL, NULL);
    size = LARGE;
    return failed + cmocka_run_group_tests_name("large blocks", tests, NULL, NULL);
}
