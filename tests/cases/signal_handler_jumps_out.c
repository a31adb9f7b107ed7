/* The classic timeout: a handler leaves a blocking call by siglongjmp, so the call never
 * returns. */
#include "spin.h"
#include <setjmp.h>

static sigjmp_buf timed_out;

static void handler(int signal)
{
    siglongjmp(timed_out, signal);
}

static void *waiter(void *unused)
{
    if (!sigsetjmp(timed_out, 1)) {
        sem_post(&parked);
        pause();
        fail("pause returned");
    }
    spin();
    return unused;
}

int main(void)
{
    CHECK(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL) == 0);
    spin_prepare();
    pthread_t thread = spawn(waiter, NULL);

    churn_after(send_usr1, thread);
    join(thread);
    spin_check();
    return pass();
}
