/* The kernel drops an unhandled SIGWINCH at once, unless its target blocks it, as a collecting
 * thread might. Then it wakes another thread, whose epoll_wait or sigtimedwait fails with EINTR. */
#include "case.h"
#include <sys/epoll.h>

enum { WAIT_MS = 250 };

static atomic_int waiting;

static void *in_epoll_wait(void *unused)
{
    struct epoll_event event;

    await(&released);
    CHECK(epoll_wait(epoll_create1(0), &event, 1, WAIT_MS) == 0 && errno == 0);
    waiting--;
    return unused;
}

static void *in_sigtimedwait(void *unused)
{
    struct timespec period = { .tv_nsec = WAIT_MS * 1000000L };
    sigset_t none;

    sigemptyset(&none);
    await(&released);
    CHECK(sigtimedwait(&none, NULL, &period) == -1 && errno == EAGAIN);
    waiting--;
    return unused;
}

static pid_t start_sender(void)
{
    pid_t parent = getpid();
    pid_t child = fork();

    CHECK(child >= 0);
    if (child > 0)
        return child;
    while (getppid() == parent && kill(parent, SIGWINCH) == 0)
        usleep(500);
    _exit(0);
}

int main(void)
{
    /* Starting a thread blocks signals too, so both exist before the first is sent. */
    pthread_t threads[] = { spawn(in_epoll_wait, NULL), spawn(in_sigtimedwait, NULL) };
    pid_t sender = start_sender();

    for (size_t i = 0; i < COUNT(threads); i++) {
        waiting = 1;
        sem_post(&released);
        while (waiting) {
            make_garbage(8 * MB);
            sleep_ms(2);
        }
    }
    CHECK(kill(sender, SIGKILL) == 0 && waitpid(sender, NULL, 0) == sender);
    join(threads[0]);
    join(threads[1]);
    return pass();
}
