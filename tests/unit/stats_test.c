/* The figures on pauses, against those of a sorted list. */
#include "collect/stats.h"

#include "os/clock.h"
#include "unit.h"

enum { PAUSES_MOST = 400 };

static int forget_pauses(void **state)
{
    stats_reset_after_fork();
    return 0;
}

/* The histogram may round up by a thirty-second. */
static void expect_percentile(uint64_t reported, uint64_t *pauses, size_t count, size_t percent)
{
    qsort(pauses, count, sizeof *pauses, compare_words);
    size_t rank = 0;
    while (100 * rank < percent * count)
        rank++;
    uint64_t exact = rank ? pauses[rank - 1] : 0;
    assert_in_range(reported, exact, exact + exact / 32);
}

static void figures_agree_with_a_sorted_list(void **state)
{
    struct generator random = generator_seeded();
    for (size_t round = 0; round < scaled(2000); round++) {
        uint64_t all[PAUSES_MOST];
        uint64_t young[PAUSES_MOST];
        uint64_t total = 0;
        size_t count = 1 + random_below(&random, PAUSES_MOST);
        size_t young_count = 0;
        forget_pauses(state);
        for (size_t i = 0; i < count; i++) {
            bool is_young = random_below(&random, 2);
            total += all[i] = random_below(&random, (size_t)2 << round % 30);
            stats_add_pause(all[i] * MICROSECOND, is_young);
            if (is_young)
                young[young_count++] = all[i];
        }
        struct besom_stats now = stats_read();
        expect_percentile(now.pause_p99_us, all, count, 99);
        expect_percentile(now.young_pause_median_us, young, young_count, 50);
        assert_int_equal(now.pause_count, count);
        assert_int_equal(now.pause_total_us, total);
        assert_int_equal(now.pause_max_us, all[count - 1]);
        assert_true(now.pause_p99_us <= now.pause_max_us);
    }
}

static void one_outlier_in_a_hundred_is_not_the_p99_but_two_are(void **state)
{
    for (int i = 0; i < 99; i++)
        stats_add_pause(10 * MICROSECOND, true);
    stats_add_pause(SECOND, false);
    assert_int_equal(stats_read().pause_p99_us, 10);
    stats_add_pause(SECOND, false);
    assert_int_equal(stats_read().pause_p99_us, 1000000);
}

static void no_pause_reads_as_zero_and_the_shortest_as_one(void **state)
{
    assert_int_equal(stats_read().pause_p99_us, 0);
    assert_int_equal(stats_read().young_pause_median_us, 0);
    stats_add_pause(1, true);
    assert_int_equal(stats_read().pause_p99_us, 1);
    assert_int_equal(stats_read().pause_max_us, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(figures_agree_with_a_sorted_list, forget_pauses),
        cmocka_unit_test_setup(one_outlier_in_a_hundred_is_not_the_p99_but_two_are, forget_pauses),
        cmocka_unit_test_setup(no_pause_reads_as_zero_and_the_shortest_as_one, forget_pauses),
    };
    besom_disable();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
