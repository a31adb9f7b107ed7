#include "os/event_log.h"

#include "arch/syscall.h"
#include "base/options.h"
#include "os/clock.h"
#include "os/lock.h"

/* The writer empties the ring after every piece of the collector's work, so this is ample. */
enum { RING_EVENTS = 256 };

static struct {
    struct lock lock; /* guards the rest; no thread that holds it can be stopped */
    size_t added, taken;
    struct event events[RING_EVENTS];
} ring;

uint64_t event_log(const char *category, const char *name, uint64_t start)
{
    uint64_t now = clock_now();
    if (options.trace[0]) {
        struct event event = { category, name, start, now, raw_syscall(SYS_gettid) };
        lock_acquire(&ring.lock);
        if (ring.added - ring.taken < RING_EVENTS)
            ring.events[ring.added++ % RING_EVENTS] = event;
        lock_release(&ring.lock);
    }
    return now;
}

size_t event_log_take(struct event *events, size_t most)
{
    size_t count = 0;
    lock_acquire(&ring.lock);
    while (count < most && ring.taken < ring.added)
        events[count++] = ring.events[ring.taken++ % RING_EVENTS];
    lock_release(&ring.lock);
    return count;
}

void event_log_reset_after_fork(void)
{
    ring.lock.state = LOCK_FREE;
    ring.taken = ring.added;
}
