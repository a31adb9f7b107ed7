/* A thread is cancelled in a blocking call, which never returns. Its clean-up runs on. */
#include "spin.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;

static void clean_up(void *unused)
{
    (void)unused;
    spin();
    pthread_mutex_unlock(&mutex);
}

static void *waiter(void *on_condition)
{
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(clean_up, NULL);
    sem_post(&parked);
    while (on_condition)
        pthread_cond_wait(&never, &mutex);
    pause();
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancel(pthread_t thread)
{
    CHECK(pthread_cancel(thread) == 0);
}

int main(void)
{
    for (int round = 0; round < 2; round++) {
        spin_prepare();
        pthread_t thread = spawn(waiter, round ? &never : NULL);

        churn_after(cancel, thread);
        CHECK(join(thread) == PTHREAD_CANCELED);
        spin_check();
    }
    return pass();
}
