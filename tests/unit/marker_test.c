/* Sharing work between markers. */
#include "mark/marker.h"

#include "heap/heap.h"
#include "os/clock.h"
#include "unit.h"

#include <besom.h>
#include <pthread.h>
#include <sched.h>

enum { TABLE_BYTES = 40 * PIECE_BYTES };

static char table[TABLE_BYTES];
static bool was_seen[TABLE_BYTES]; /* the word at each offset lay whole in some scan */

static void note_scan(struct range memory, uintptr_t origin, bool aligned_only)
{
    for (uintptr_t at = memory.start; at + sizeof(uintptr_t) <= memory.end; at++)
        was_seen[at - (uintptr_t)table] = true;
}

static void *wait_for_work(void *unused)
{
    while (!work_await(clock_now() + 10 * SECOND, false))
        continue;
    return unused;
}

static size_t bytes_given_to_waiter;

/* Between two scans, takes what the waiting thread was woken for, and puts it back. */
static void look_at_pool(const struct marker *marker, struct range scanned, enum work_type type)
{
    struct work given;
    bool busy = false;
    if (bytes_given_to_waiter || !work_take(&given, 1, &busy))
        return;
    bytes_given_to_waiter = range_size(work_range(given));
    work_rest(&given, 1, &busy);
}

static void long_table_is_halved_and_no_word_falls_between(void **state)
{
    pthread_t waiter;
    struct marker *marker = marker_create();
    candidate_pattern_init(&marking.pattern, heap.small_start, true);
    marking.observer = note_scan;
    marking.witness = look_at_pool;
    assert_int_equal(pthread_create(&waiter, NULL, wait_for_work, NULL), 0);
    while (!work_is_wanted())
        sched_yield();

    uintptr_t start = (uintptr_t)table;
    marker_push(marker, WORK_PLAIN, (struct range){ start, start + 16 });
    marker_push(marker, WORK_PLAIN, (struct range){ start, start + TABLE_BYTES });
    marker_drain(marker, NO_DEADLINE);

    assert_in_range(bytes_given_to_waiter, TABLE_BYTES / 3, TABLE_BYTES / 2);
    for (size_t offset = 0; offset + sizeof(uintptr_t) <= TABLE_BYTES; offset++)
        assert_true(was_seen[offset]);
    /* The waiter may have slept through all of that. */
    work_give(&(struct work){ 0 }, 1);
    pthread_join(waiter, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_table_is_halved_and_no_word_falls_between),
    };
    besom_disable();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
