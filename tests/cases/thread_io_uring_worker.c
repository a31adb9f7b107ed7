/* io_uring adds kernel threads to the process. They are listed like any other, but take no signal.
 * Where io_uring is forbidden, this is an ordinary threaded program. */
#include "juggle.h"
#include <linux/io_uring.h>
#include <sys/syscall.h>

static void *juggler(void *unused)
{
    juggle();
    return unused;
}

int main(void)
{
    struct io_uring_params polled = { .flags = IORING_SETUP_SQPOLL, .sq_thread_idle = 1 };

    syscall(SYS_io_uring_setup, 8, &polled);
    juggle_prepare();
    churning = 1;
    pthread_t thread = spawn(juggler, NULL);

    churn();
    churning = 0;
    join(thread);
    juggle_check();
    return pass();
}
