/* For cases that prove that a thread really stands still during a collection.
 *
 * The thread keeps moving the only pointers to some blocks between two places that a collector
 * scans at different times. If it runs on, some are in the other place each time. */
#ifndef JUGGLE_H
#define JUGGLE_H

#include "case.h"

static void *volatile in_global[BLOCKS];
static void *volatile *in_heap;

HELPER void juggle_prepare(void)
{
    in_heap = calloc(BLOCKS, sizeof *in_heap);
    CHECK(in_heap != NULL);
    blocks_new((void **)in_global);
}

static inline void juggle_move(void *volatile *from, void *volatile *to)
{
    for (int i = 0; i < BLOCKS; i++) {
        to[i] = from[i];
        from[i] = NULL;
    }
}

/* Makes no calls, so that nothing but a signal can stop it. Returns when the churner is done. */
HELPER void juggle(void)
{
    while (churning) {
        juggle_move(in_global, in_heap);
        juggle_move(in_heap, in_global);
    }
}

HELPER void juggle_check(void)
{
    blocks_check((void **)in_global);
}

/* Once a thread has posted `parked` and had time to block: lets `disturb` make it juggle. */
HELPER void churn_after(void (*disturb)(pthread_t), pthread_t thread)
{
    await(&parked);
    sleep_ms(20);
    churning = 1;
    disturb(thread);
    churn();
    churning = 0;
}

HELPER void send_usr1(pthread_t thread)
{
    CHECK(pthread_kill(thread, SIGUSR1) == 0);
}

#endif
