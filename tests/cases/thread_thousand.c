/* A thousand idle threads, each with a block, and none prepared for EINTR. */
#include "case.h"

enum { THREADS = 1000 };

static void *worker(void *block)
{
    sem_post(&parked);
    CHECK(sem_timedwait(&released, &(struct timespec){ .tv_sec = time(NULL) + 1000 }) == 0);
    block_check(block, 0);
    return NULL;
}

int main(void)
{
    static pthread_t threads[THREADS];
    pthread_attr_t attr;

    pthread_attr_init(&attr);
    CHECK(pthread_attr_setstacksize(&attr, 128 * KB) == 0); /* the least on AArch64 */
    for (int i = 0; i < THREADS; i++)
        threads[i] = spawn_with(&attr, worker, block_new(0));
    for (int i = 0; i < THREADS; i++)
        await(&parked);
    churn();
    for (int i = 0; i < THREADS; i++)
        sem_post(&released);
    for (int i = 0; i < THREADS; i++)
        join(threads[i]);
    return pass();
}
