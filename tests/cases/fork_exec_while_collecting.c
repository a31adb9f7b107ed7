/* A threaded program replaces itself. A signal that is pending on the caller survives exec, while
 * its handler does not. Long arguments keep the caller in the kernel for longer. */
#include "case.h"

enum { ROUNDS = 60 };

static char padding[100 * KB];

static void *collect_for_ever(void *unused)
{
    for (;;)
        make_garbage(16 * MB);
    return unused;
}

#define PADDING padding, padding, padding, padding, padding, padding, padding, padding

static void replace_self(int round)
{
    char *arguments[] = { "sh", "-c", "exit $STATUS", PADDING, NULL };
    char *environment[] = { "STATUS=7", NULL };

    CHECK(setenv("STATUS", "7", 1) == 0);
    spawn(collect_for_ever, NULL);
    usleep(5000 + round * 100);
    CHECK(execl("/nonexistent", "sh", (char *)NULL) == -1 && errno == ENOENT);
    if (round % 3 == 0)
        execve("/bin/sh", arguments, environment);
    else if (round % 3 == 1)
        execle("/bin/sh", "sh", "-c", "exit $STATUS", PADDING, (char *)NULL, environment);
    else
        execlp("sh", "sh", "-c", "exit $STATUS", PADDING, (char *)NULL);
    fail("exec: %s", strerror(errno));
}

int main(void)
{
    memset(padding, 'x', sizeof padding - 1);
    for (int round = 0; round < ROUNDS; round++) {
        pid_t child = fork();

        CHECK(child >= 0);
        if (child == 0)
            replace_self(round);
        expect_exit(child, 7);
    }
    return pass();
}
