/* Assertions may allocate, so each test makes them after it has resumed the world. */
#include "world/world.h"

#include "os/clock.h"
#include "os/signal_mask.h"
#include "world/tasks.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <unistd.h>
#include <valgrind/valgrind.h>

#include <cmocka.h>

static struct {
    pthread_t thread;
    _Atomic pid_t id;
    _Atomic uint64_t laps;
    atomic_bool finishes, naps, masks_signals, has_masked;
} runner;

static void *run_laps(void *unused)
{
    runner.id = gettid();
    while (!runner.finishes) {
        if (runner.masks_signals != runner.has_masked) {
            runner.has_masked ? signal_mask_restore(0) : (void)signal_mask_block(ALL_SIGNALS);
            runner.has_masked = !runner.has_masked;
        }
        if (runner.naps)
            usleep(200);
        runner.laps++;
    }
    return unused;
}

static void await_lap(void)
{
    for (uint64_t laps = runner.laps; runner.laps < laps + 2;)
        usleep(100);
}

static int start_runner(void **state)
{
    runner.finishes = false;
    int error = pthread_create(&runner.thread, NULL, run_laps, NULL);
    if (!error)
        await_lap();
    return error;
}

static int finish_runner(void **state)
{
    runner.finishes = true;
    int error = pthread_join(runner.thread, NULL);
    while (task_exists(getpid(), runner.id))
        usleep(100);
    return error;
}

struct outcome {
    const char *failure;
    bool runner_moved, has_runner;
    uint64_t duration;
};

static struct outcome pause_briefly(void)
{
    uint64_t mask = signal_mask_block(ALL_SIGNALS);
    uint64_t start = clock_now();
    struct outcome outcome = { .failure = world_stop(0, FOREVER) };
    outcome.duration = clock_now() - start;
    if (!outcome.failure) {
        uint64_t laps = runner.laps;
        raw_syscall(SYS_nanosleep, &(struct timespec){ .tv_nsec = 2 * MILLISECOND });
        outcome.runner_moved = runner.laps != laps;
        outcome.has_runner = world_has_thread(runner.id);
        world_resume();
    }
    signal_mask_restore(mask);
    return outcome;
}

static void running_thread_stands_still_until_resumed(void **state)
{
    for (int round = 0; round < 20; round++) {
        struct outcome outcome = pause_briefly();
        assert_null(outcome.failure);
        assert_false(outcome.runner_moved);
        assert_true(outcome.has_runner);
        if (round % 2)
            await_lap();
    }
}

static void thread_whose_wait_ends_in_a_pause_stands_still(void **state)
{
    runner.naps = true;
    running_thread_stands_still_until_resumed(state);
    runner.naps = false;
}

/* Runs one lap, and hands over to a new thread. */
static void *run_relay(void *unused)
{
    pthread_t successor;
    pthread_detach(pthread_self());
    runner.laps++;
    if (runner.finishes || pthread_create(&successor, NULL, run_relay, NULL) != 0)
        runner.id = 0;
    return unused;
}

static void no_thread_is_missed_while_threads_come_and_go(void **state)
{
    runner.finishes = false;
    runner.id = gettid();
    assert_int_equal(pthread_create(&runner.thread, NULL, run_relay, NULL), 0);
    for (int round = 0; round < 200; round++) {
        await_lap();
        struct outcome outcome = pause_briefly();
        assert_null(outcome.failure);
        assert_false(outcome.runner_moved);
    }
    runner.finishes = true;
    while (runner.id || tasks_count() > 1)
        usleep(100);
}

static void ended_thread_is_forgotten(void **state)
{
    assert_int_equal(start_runner(state), 0);
    assert_true(pause_briefly().has_runner);
    assert_int_equal(finish_runner(state), 0);
    struct outcome outcome = pause_briefly();
    assert_null(outcome.failure);
    assert_false(outcome.has_runner);
}

static void known_threads_are_stopped_without_a_descriptor(void **state)
{
    struct rlimit usual;
    assert_null(pause_briefly().failure);
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, usual.rlim_max }), 0);
    struct outcome outcome = pause_briefly();
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_null(outcome.failure);
}

static void deaf_thread_costs_one_long_wait_and_its_late_signal_is_harmless(void **state)
{
    if (RUNNING_ON_VALGRIND)
        skip(); /* the wait is far longer there */
    runner.masks_signals = true;
    await_lap();
    struct outcome first = pause_briefly();
    await_lap();
    struct outcome second = pause_briefly();
    runner.masks_signals = false;
    await_lap();
    struct outcome third = pause_briefly();
    assert_non_null(first.failure);
    assert_non_null(second.failure);
    assert_true(second.duration < first.duration / 2);
    assert_null(third.failure);
    assert_false(third.runner_moved);
}

#define test_with_runner(test) cmocka_unit_test_setup_teardown(test, start_runner, finish_runner)

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_with_runner(running_thread_stands_still_until_resumed),
        test_with_runner(thread_whose_wait_ends_in_a_pause_stands_still),
        cmocka_unit_test(no_thread_is_missed_while_threads_come_and_go),
        cmocka_unit_test(ended_thread_is_forgotten),
        test_with_runner(known_threads_are_stopped_without_a_descriptor),
        test_with_runner(deaf_thread_costs_one_long_wait_and_its_late_signal_is_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
