/* Helpers keep off the processor of the thread that started them, wherever that thread goes. */
#include "os/helper_thread.h"

#include "arch/syscall.h"
#include "os/signal_mask.h"
#include "unit.h"

#include <besom.h>
#include <sched.h>

static _Atomic pid_t helper;
static atomic_bool may_leave;

static void linger(unsigned index)
{
    helper = (pid_t)raw_syscall(SYS_gettid);
    while (!may_leave)
        raw_syscall(SYS_sched_yield);
}

static void move_to(int processor)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(processor, &only);
    assert_int_equal(sched_setaffinity(0, sizeof only, &only), 0);
}

static void check_from_each_processor(const cpu_set_t *usable)
{
    cpu_set_t helpers;
    assert_int_equal(sched_getaffinity(helper, sizeof helpers, &helpers), 0);
    assert_int_equal(CPU_COUNT(&helpers), CPU_COUNT(usable) - 1);
    for (int processor = 0; processor < CPU_SETSIZE; processor++) {
        if (!CPU_ISSET(processor, usable))
            continue;
        move_to(processor);
        assert_int_equal(helper_threads_are_in_the_way(), CPU_ISSET(processor, &helpers));
    }
}

static void helper_follows_a_thread_that_moves(void **state)
{
    cpu_set_t usable;
    assert_int_equal(sched_getaffinity(0, sizeof usable, &usable), 0);
    if (CPU_COUNT(&usable) < 2 || RUNNING_ON_VALGRIND)
        skip();
    uint64_t mask = signal_mask_block(ALL_SIGNALS);
    assert_true(helper_thread_start(0, linger));
    signal_mask_restore(mask);
    while (!helper)
        sched_yield();
    for (int processor = 0; processor < CPU_SETSIZE; processor++) {
        if (!CPU_ISSET(processor, &usable))
            continue;
        move_to(processor);
        assert_int_equal(sched_setaffinity(0, sizeof usable, &usable), 0);
        helper_threads_move_aside();
        check_from_each_processor(&usable);
    }
    may_leave = true;
    helper_threads_join();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(helper_follows_a_thread_that_moves),
    };
    besom_disable();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
