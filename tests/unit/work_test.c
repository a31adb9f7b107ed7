/* The pool of marking work. One thread plays two markers. */
#include "mark/work.h"

#include "unit.h"

#include <besom.h>

static const struct work root = { .start = 1 };
static const struct work cleaning = { .start = 2 };

static uintptr_t take(bool *busy)
{
    struct work items[4] = { 0 };
    assert_true(work_take(items, COUNT_OF(items), busy) <= 1);
    return items[0].start;
}

static void postponed_work_waits_until_later_work_is_finished(void **state)
{
    bool first = false;
    bool second = false;
    work_recall();
    work_give(&root, 1);
    work_postpone();
    work_give(&cleaning, 1);
    work_end_recall();

    assert_int_equal(take(&first), cleaning.start);
    assert_int_equal(take(&second), 0);
    work_rest(&root, 0, &second);
    assert_int_equal(take(&second), 0);
    work_rest(&cleaning, 1, &first);
    assert_int_equal(take(&second), cleaning.start);
    assert_int_equal(take(&first), 0);
    work_rest(&root, 0, &second);

    assert_false(work_is_finished());
    assert_int_equal(take(&first), root.start);
    work_rest(&root, 0, &first);
    assert_true(work_is_finished());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(postponed_work_waits_until_later_work_is_finished),
    };
    besom_disable();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
