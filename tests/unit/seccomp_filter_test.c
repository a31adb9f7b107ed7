#include "interpose/seccomp_filter.h"

#include "os/sandbox.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP_UNLESS(test, value, count) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, count)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW RETURN(SECCOMP_RET_ALLOW)
#define KILL RETURN(SECCOMP_RET_KILL_PROCESS)

#define THREATENS(...)                                            \
    seccomp_filter_threats((struct sock_filter[]){ __VA_ARGS__ }, \
                           COUNT_OF(((struct sock_filter[]){ __VA_ARGS__ })))

static unsigned threatens_by_action(uint32_t number, uint32_t action)
{
    return THREATENS(LOAD(nr), SKIP_UNLESS(BPF_JEQ, number, 1), RETURN(action), ALLOW);
}

static void only_the_collectors_calls_matter(void **state)
{
    assert_false(threatens_by_action(SYS_ptrace, SECCOMP_RET_KILL_PROCESS));
    assert_int_equal(threatens_by_action(SYS_openat, SECCOMP_RET_KILL_PROCESS),
                     1 << ABLE_TO_COLLECT);
    assert_int_equal(threatens_by_action(SYS_rt_tgsigqueueinfo, SECCOMP_RET_KILL_PROCESS),
                     1 << ABLE_TO_STOP_THREADS);
    assert_int_equal(threatens_by_action(SYS_mincore, SECCOMP_RET_KILL_PROCESS),
                     1 << ABLE_TO_ASK_RESIDENCE);
}

static void logging_and_most_errors_are_no_threat(void **state)
{
    assert_false(threatens_by_action(SYS_openat, SECCOMP_RET_ERRNO | EPERM));
    assert_false(threatens_by_action(SYS_openat, SECCOMP_RET_LOG));
    assert_true(threatens_by_action(SYS_exit, SECCOMP_RET_ERRNO | EPERM));
    assert_true(threatens_by_action(SYS_gettid, SECCOMP_RET_ERRNO | EPERM));
    assert_true(threatens_by_action(SYS_openat, SECCOMP_RET_TRAP));
    assert_true(threatens_by_action(SYS_openat, SECCOMP_RET_KILL_THREAD));
    assert_true(threatens_by_action(SYS_openat, SECCOMP_RET_USER_NOTIF));
}

static void usual_check_of_the_architecture_is_no_threat(void **state)
{
    assert_false(THREATENS(LOAD(arch), SKIP_UNLESS(BPF_JEQ, SYSCALL_ARCHITECTURE, 4), LOAD(nr),
                           SKIP_UNLESS(BPF_JGE, 0x40000000, 1), KILL, ALLOW, KILL));
}

static void test_of_an_argument_could_go_either_way(void **state)
{
    assert_true(THREATENS(LOAD(nr), SKIP_UNLESS(BPF_JEQ, SYS_ioctl, 3), LOAD(args[1]),
                          SKIP_UNLESS(BPF_JEQ, 1, 1), KILL, ALLOW));
    assert_false(THREATENS(LOAD(nr), SKIP_UNLESS(BPF_JEQ, SYS_socket, 3), LOAD(args[1]),
                           SKIP_UNLESS(BPF_JEQ, 1, 1), KILL, ALLOW));
}

static void computed_verdict_is_a_threat(void **state)
{
    assert_true(THREATENS(LOAD(args[0]), BPF_STMT(BPF_RET | BPF_A, SECCOMP_RET_ALLOW)));
}

static void jump_is_followed_even_out_of_the_filter(void **state)
{
    assert_false(THREATENS(BPF_STMT(BPF_JMP | BPF_JA, 1), KILL, ALLOW));
    assert_false(THREATENS(BPF_STMT(BPF_JMP | BPF_JA, UINT32_MAX), KILL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_collectors_calls_matter),
        cmocka_unit_test(logging_and_most_errors_are_no_threat),
        cmocka_unit_test(usual_check_of_the_architecture_is_no_threat),
        cmocka_unit_test(test_of_an_argument_could_go_either_way),
        cmocka_unit_test(computed_verdict_is_a_threat),
        cmocka_unit_test(jump_is_followed_even_out_of_the_filter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
