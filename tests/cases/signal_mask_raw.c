/* A thread blocks every signal without libc, those that libc reserves too, and then waits. */
#include "case.h"

#include "inline_call.h"

static void *worker(void *unused)
{
    uint64_t all = UINT64_MAX;
    void *slots[BLOCKS];

    blocks_new(slots);
    CHECK(inline_call(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all) == 0);
    park();
    blocks_check(slots);
    return unused;
}

int main(void)
{
    pthread_t thread = spawn(worker, NULL);

    churn_while_parked(1);
    join(thread);
    return pass();
}
