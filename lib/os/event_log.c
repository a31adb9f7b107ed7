#include "os/event_log.h"

#include "arch/syscall.h"
#include "base/options.h"
#include "os/clock.h"
#include "os/lock.h"

/* The writer empties the ring after every piece of the collector's work, so this is ample. */
enum { RING_EVENTS = 256 };

/* Guarded by LOCK_EVENTS. No thread that holds it can be stopped. */
PER_PROCESS static size_t added, taken;
static struct event ring[RING_EVENTS];

uint64_t event_log(const char *category, const char *name, uint64_t start)
{
    uint64_t now = clock_now();
    if (options.trace[0]) {
        struct event event = { category, name, start, now, raw_syscall(SYS_gettid) };
        lock_take(LOCK_EVENTS);
        if (added - taken < RING_EVENTS)
            ring[added++ % RING_EVENTS] = event;
        lock_give(LOCK_EVENTS);
    }
    return now;
}

size_t event_log_take(struct event *events, size_t most)
{
    size_t count = 0;
    lock_take(LOCK_EVENTS);
    while (count < most && taken < added)
        events[count++] = ring[taken++ % RING_EVENTS];
    lock_give(LOCK_EVENTS);
    return count;
}
