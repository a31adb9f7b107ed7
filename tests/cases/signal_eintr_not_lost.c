/* A program relies on a signal without SA_RESTART to end a read, its own or stdio's. The signals
 * come from another process, so that many arrive while the reader is stopped for a collection. */
#include "case.h"
#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>

enum { ROUNDS = 200, PATIENCE_MS = 10000 };

static int silent[2], replies[2];

static void handler(int signal)
{
    (void)signal;
}

static void *collect_for_ever(void *unused)
{
    for (;;) {
        make_garbage(2 * MB);
        sleep_ms(1);
    }
    return unused;
}

static void be_interrupted(void)
{
    FILE *stream = fdopen(silent[0], "r");
    char byte = 0;

    CHECK(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL) == 0);
    spawn(collect_for_ever, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        clearerr(stream);
        CHECK((round % 4 ? fgetc(stream) : read(silent[0], &byte, 1)) == -1 && errno == EINTR);
        CHECK(write(replies[1], &byte, 1) == 1);
    }
    _exit(0);
}

static void await_read(pid_t child)
{
    char path[64], wanted[32], state[32] = "";

    snprintf(path, sizeof path, "/proc/%d/syscall", child);
    snprintf(wanted, sizeof wanted, "%d %#x ", SYS_read, silent[0]);
    while (strncmp(state, wanted, strlen(wanted)) != 0) {
        int file = open(path, O_RDONLY);

        CHECK(waitpid(child, NULL, WNOHANG) == 0);
        CHECK(file >= 0 && read(file, state, sizeof state - 1) > 0 && close(file) == 0);
        usleep(50);
    }
}

int main(void)
{
    char byte;

    CHECK(pipe(silent) == 0 && pipe(replies) == 0);
    pid_t child = fork();

    CHECK(child >= 0);
    if (child == 0)
        be_interrupted();
    for (int round = 0; round < ROUNDS; round++) {
        await_read(child);
        usleep(round * 7 % 1500);
        CHECK(tgkill(child, child, SIGUSR1) == 0);
        if (poll(&(struct pollfd){ replies[0], POLLIN, 0 }, 1, PATIENCE_MS) != 1) {
            kill(child, SIGKILL);
            fail("the signal of round %d did not end the read", round);
        }
        CHECK(read(replies[0], &byte, 1) == 1);
    }
    expect_exit(child, 0);
    return pass();
}
