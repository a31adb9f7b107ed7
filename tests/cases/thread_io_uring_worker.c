/* io_uring adds kernel threads to the process. They are listed like any other, but take no signal.
 * Where io_uring is forbidden, this is an ordinary threaded program. */
#include "spin.h"
#include <linux/io_uring.h>
#include <sys/syscall.h>

int main(void)
{
    struct io_uring_params polled = { .flags = IORING_SETUP_SQPOLL, .sq_thread_idle = 1 };

    syscall(SYS_io_uring_setup, 8, &polled);
    spin_prepare();
    pthread_t thread = spawn(spinner, NULL);

    churn_while_spinning();
    join(thread);
    spin_check();
    return pass();
}
