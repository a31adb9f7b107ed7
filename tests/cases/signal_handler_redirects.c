/* A scheduler preempts a thread by editing the context that its handler returns to. */
#include "spin.h"
#include <ucontext.h>

static _Alignas(16) char other_stack[128 * KB];
static ucontext_t finished;

static void other_task(void)
{
    spin();
    setcontext(&finished);
}

static void handler(int signal, siginfo_t *info, void *context)
{
#ifdef __aarch64__
    mcontext_t *state = &((ucontext_t *)context)->uc_mcontext;

    (void)signal, (void)info;
    state->pc = (uintptr_t)other_task;
    state->sp = (uintptr_t)(other_stack + sizeof other_stack);
#else
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

    (void)signal, (void)info;
    registers[REG_RIP] = (greg_t)other_task;
    registers[REG_RSP] = (greg_t)(other_stack + sizeof other_stack - sizeof(void *));
#endif
}

static void *waiter(void *unused)
{
    static volatile int preempted;

    CHECK(getcontext(&finished) == 0);
    if (!preempted++) {
        sem_post(&parked);
        pause();
        fail("pause returned");
    }
    return unused;
}

int main(void)
{
    struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO };

    CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
    spin_prepare();
    pthread_t thread = spawn(waiter, NULL);

    churn_after(send_usr1, thread);
    join(thread);
    spin_check();
    return pass();
}
