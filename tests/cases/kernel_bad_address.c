/* A program may probe an address by passing it to the kernel, and expects EFAULT, not a crash. */
#include "case.h"
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#define FAULTS(call) CHECK((call) == -1 && errno == EFAULT)

static int ends[2];

static void probe(void *bad)
{
    FAULTS(write(ends[1], bad, 64));
    FAULTS(writev(ends[1], bad, 1));
    FAULTS(writev(ends[1], &(struct iovec){ bad, 64 }, 1));
    FAULTS(sendmsg(ends[1], bad, 0));
    FAULTS(sendmmsg(ends[1], bad, 1, 0));
    FAULTS(epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, ends[0], bad));
    FAULTS(sigaltstack(bad, NULL));
    FAULTS(syscall(SYS_rt_sigaction, SIGUSR1, bad, NULL, 8));
}

int main(void)
{
    char *pages = map_anonymous(3 * PAGE);

    CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    for (int i = 0; i < 3; i++)
        CHECK(write(ends[1], pages + i * PAGE, 64) == 64);
    CHECK(mprotect(pages + PAGE, PAGE, PROT_NONE) == 0);
    probe(pages + PAGE);
    FAULTS(write(ends[1], pages + PAGE - 4, 64));
    CHECK(write(ends[1], pages + 2 * PAGE, 64) == 64);
    CHECK(munmap(pages + 2 * PAGE, PAGE) == 0);
    probe(pages + 2 * PAGE);
    probe((void *)8);
    probe((void *)-8L);
    return pass();
}
