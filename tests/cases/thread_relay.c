/* Each thread starts its successor and ends, so any list of threads is stale as soon as read. */
#include "case.h"

static pthread_attr_t detached;

static void *runner(void *baton)
{
    blocks_check(baton);
    if (churning)
        spawn_with(&detached, runner, baton);
    else
        sem_post(&parked);
    return NULL;
}

NOINLINE static void start_relay(void)
{
    void **baton = must_alloc(BLOCKS * sizeof *baton);

    blocks_new(baton);
    pthread_attr_init(&detached);
    pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
    spawn_with(&detached, runner, baton);
}

int main(void)
{
    churning = 1;
    start_relay();
    churn();
    churning = 0;
    await(&parked);
    return pass();
}
