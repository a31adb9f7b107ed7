/* A thousand idle threads, each with a block, and none prepared for EINTR. */
#include "case.h"

enum { THREADS = 1000 };

static void *worker(void *id)
{
    void *block = block_new((uintptr_t)id);

    sem_post(&parked);
    CHECK(sem_timedwait(&released, &(struct timespec){ .tv_sec = time(NULL) + 1000 }) == 0);
    block_check(block, (uintptr_t)id);
    return NULL;
}

int main(void)
{
    static pthread_t threads[THREADS];
    pthread_attr_t attr;

    pthread_attr_init(&attr);
    CHECK(pthread_attr_setstacksize(&attr, 64 * KB) == 0);
    for (uintptr_t i = 0; i < THREADS; i++)
        threads[i] = spawn_with(&attr, worker, (void *)i);
    for (int i = 0; i < THREADS; i++)
        await(&parked);
    scrub();
    make_garbage(100 * MB);
    for (int i = 0; i < THREADS; i++)
        sem_post(&released);
    for (int i = 0; i < THREADS; i++)
        join(threads[i]);
    return pass();
}
