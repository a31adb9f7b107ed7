/* A vfork child uses its parent's thread-local variables, and dies inside a blocking call. The
 * parent, which goes on to move pointers, must not be taken for the one that is blocked. */
#include "juggle.h"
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
    pid_t child = with_clone
                      ? clone(die_while_blocked, child_stack + sizeof child_stack, flags, NULL)
                      : start_with_vfork();

    sem_post(&parked);
    juggle();
    CHECK(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGALRM);
    return NULL;
}

int main(void)
{
    juggle_prepare();
    for (int round = 0; round < 2; round++) {
        churning = 1;
        pthread_t thread = spawn(parent, round ? child_stack : NULL);

        await(&parked);
        churn();
        churning = 0;
        join(thread);
    }
    juggle_check();
    return pass();
}
