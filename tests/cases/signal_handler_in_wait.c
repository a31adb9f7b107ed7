/* A handler interrupts a blocking call and runs for a long time. Its thread looks idle, but is
 * running. Afterwards the call restarts, and the thread is idle indeed. */
#include "spin.h"

static int channel[2];

static void handler(int signal)
{
    (void)signal;
    spin();
}

static void *reader(void *unused)
{
    char byte;

    sem_post(&parked);
    CHECK(read(channel[0], &byte, 1) == 1);
    return unused;
}

int main(void)
{
    CHECK(pipe(channel) == 0);
    CHECK(signal(SIGUSR1, handler) == SIG_DFL);
    spin_prepare();
    pthread_t thread = spawn(reader, NULL);

    churn_after(send_usr1, thread);
    churn();
    CHECK(write(channel[1], "", 1) == 1);
    join(thread);
    spin_check();
    return pass();
}
