/* Each thread starts its successor and ends, so any list of threads is stale as soon as read. */
#include "juggle.h"

static pthread_attr_t detached;

static void *runner(void *unused)
{
    for (int i = 0; i < 200; i++) {
        juggle_move(in_global, in_heap);
        juggle_move(in_heap, in_global);
    }
    if (churning)
        spawn_with(&detached, runner, NULL);
    else
        sem_post(&parked);
    return unused;
}

int main(void)
{
    pthread_attr_init(&detached);
    pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
    juggle_prepare();
    churning = 1;
    spawn_with(&detached, runner, NULL);
    churn();
    churning = 0;
    await(&parked);
    juggle_check();
    return pass();
}
