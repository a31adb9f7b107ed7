/* A vfork child uses its parent's thread-local variables, and dies inside a blocking call. The
 * parent, which goes on running, must not be taken for the one that is blocked. */
#include "spin.h"
#include <sched.h>

static _Alignas(16) char child_stack[64 * KB];

static int die_while_blocked(void *unused)
{
    (void)unused;
    ualarm(2000, 0);
    pause();
    return 1;
}

NOINLINE static pid_t start_with_vfork(void)
{
    pid_t child = vfork();

    if (child == 0)
        _exit(die_while_blocked(NULL));
    return child;
}

static void *parent(void *with_clone)
{
    int flags = CLONE_VM | CLONE_VFORK | SIGCHLD;
    int status;

    sleep_ms(1); /* an allocator may know only the threads that have blocked before */
    pid_t child = with_clone
                      ? clone(die_while_blocked, child_stack + sizeof child_stack, flags, NULL)
                      : start_with_vfork();

    spin();
    CHECK(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGALRM);
    return NULL;
}

int main(void)
{
    for (int round = 0; round < 2; round++) {
        spin_prepare();
        pthread_t thread = spawn(parent, round ? child_stack : NULL);

        churn_while_spinning();
        join(thread);
        spin_check();
    }
    return pass();
}
