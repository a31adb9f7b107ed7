/* A runtime installs its handler without libc, and the handler interrupts a blocking call. */
#include "spin.h"

#include "inline_call.h"

static void handler(int signal)
{
    (void)signal;
    spin();
    sem_post(&released);
}

/* Borrows the flags and the restorer that libc uses. */
static void install_behind_libc(void)
{
    uintptr_t action[4] = { 0 };

    CHECK(signal(SIGUSR1, SIG_IGN) != SIG_ERR);
    CHECK(inline_call(SYS_rt_sigaction, SIGUSR1, NULL, action, 8) == 0);
    action[0] = (uintptr_t)handler;
    CHECK(inline_call(SYS_rt_sigaction, SIGUSR1, action, NULL, 8) == 0);
}

static void *waiter(void *unused)
{
    sem_post(&parked);
    await(&released);
    return unused;
}

int main(void)
{
    install_behind_libc();
    spin_prepare();
    pthread_t thread = spawn(waiter, NULL);

    churn_after(send_usr1, thread);
    join(thread);
    spin_check();
    return pass();
}
