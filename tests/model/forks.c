/* Forking. The run goes on in one of the two processes, and the other ends at once. */
#include "mutator.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

bool fork_and_go_on(int in_child)
{
    struct place *mapping = mapping_obtain(true);
    entrust(mapping, whole(mapping));
    store(ALIGNED);
    pid_t child = fork();
    CHECK(child >= 0);
    if ((child == 0) != in_child)
        _exit(0);
    if (child)
        CHECK(waitpid(child, NULL, 0) == child);
    store(ALIGNED);
    return true;
}

void fork_supervised(void)
{
    CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0)
        return;
    for (int status; wait(&status) > 0;) {
        if (WIFSIGNALED(status))
            fail("killed by signal %d", WTERMSIG(status));
        if (WEXITSTATUS(status))
            _exit(WEXITSTATUS(status));
    }
    _exit(0);
}
