/* Timed waits of every sort, while collections go on until the last has ended. None may fail with
 * EINTR or end early, and one that starts its timeout afresh at each pause never ends. */
#include "case.h"
#include <linux/futex.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <threads.h>

enum { WAIT_MS = 400, GIVE_UP_MS = 15000 };

int __poll_chk(struct pollfd *descriptors, nfds_t count, int timeout, size_t size);

static const struct timespec period = { .tv_nsec = WAIT_MS * 1000000L };
static const struct timeval coarse_period = { .tv_usec = WAIT_MS * 1000L };
static atomic_int waiting;

static long now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static struct timespec deadline(void)
{
    long end = now_ms() + WAIT_MS;

    return (struct timespec){ end / 1000, end % 1000 * 1000000 };
}

static int silent_socket(void)
{
    int ends[2];

    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &coarse_period, sizeof coarse_period) == 0);
    return ends[0];
}

/* Returns true if the wait timed out as it should, and -1 if there is no such wait. */
static int wait_in(long kind)
{
    struct timespec end = deadline();
    struct epoll_event event;
    sigset_t none;
    uint32_t word = 0;

    sigemptyset(&none);
    switch (kind) {
    case 0:
        return nanosleep(&period, NULL) == 0;
    case 1:
        return clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == 0;
    case 2:
        return thrd_sleep(&period, NULL) == 0;
    case 3:
        return ppoll(NULL, 0, &period, &none) == 0;
    case 4:
        return pselect(0, NULL, NULL, NULL, &period, &none) == 0;
    case 5:
        return epoll_pwait(epoll_create1(0), &event, 1, WAIT_MS, &none) == 0;
    case 6:
        return __poll_chk(NULL, 0, WAIT_MS, 0) == 0;
    case 7:
        return sigtimedwait(&none, NULL, &period) == -1 && errno == EAGAIN;
    case 8:
        return sem_clockwait(&released, CLOCK_MONOTONIC, &end) == -1 && errno == ETIMEDOUT;
    case 9:
        return recv(silent_socket(), &word, 1, 0) == -1 && errno == EAGAIN;
    case 10:
        return fgetc(fdopen(silent_socket(), "r")) == EOF && errno == EAGAIN;
    case 11:
        return syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &period) && errno == ETIMEDOUT;
    case 12:
        return syscall(SYS_nanosleep, &period, NULL) == 0;
    default:
        return -1;
    }
}

enum { KINDS = 13, CLOCK_TICK_MS = 10 };

static void *waiter(void *kind)
{
    long start = now_ms();

    if (wait_in((long)kind) != 1)
        fail("wait %ld did not time out: %s", (long)kind, strerror(errno));
    if (now_ms() - start < WAIT_MS - CLOCK_TICK_MS)
        fail("wait %ld ended early", (long)kind);
    waiting--;
    return NULL;
}

int main(void)
{
    long start = now_ms();

    waiting = KINDS;
    for (long kind = 0; kind < KINDS; kind++)
        spawn(waiter, (void *)kind);
    while (waiting && now_ms() - start < GIVE_UP_MS) {
        make_garbage(8 * MB);
        sleep_ms(5);
    }
    CHECK(!waiting);
    return pass();
}
