#include "heap/parking.h"

#include <string.h>

enum { PARKED_MOST = 8, PARKED_BYTES_MOST = 512 << 10 /* in each */ };

/* Guarded by LOCK_THREAD_HEAPS. Any thread reads the bytes. */
static struct {
    struct thread_heap *newest;
    size_t count, bytes;
} parked;

static struct thread_heap *unpark(pid_t owner)
{
    lock_take(LOCK_THREAD_HEAPS);
    struct thread_heap *local = parked.newest;
    if (local) {
        parked.newest = local->next_parked;
        parked.count--;
        STORE_RELAXED(parked.bytes, parked.bytes - local->parked_bytes);
        local->owner = owner;
    }
    lock_give(LOCK_THREAD_HEAPS);
    return local;
}

struct thread_heap *parking_obtain(pid_t owner)
{
    struct thread_heap *local = unpark(owner);
    return local ? local : thread_heap_create(owner);
}

void parking_leave(struct thread_heap *local)
{
    memset(local->refills, 0, sizeof local->refills);
    local->parked_bytes = thread_heap_unused_bytes(local);
    if (local->parked_bytes > PARKED_BYTES_MOST) {
        thread_heap_flush(local);
        local->parked_bytes = thread_heap_unused_bytes(local);
    }
    lock_take(LOCK_THREAD_HEAPS);
    bool has_room = parked.count < PARKED_MOST;
    if (has_room) {
        local->owner = 0;
        local->next_parked = parked.newest;
        parked.newest = local;
        parked.count++;
        STORE_RELAXED(parked.bytes, parked.bytes + local->parked_bytes);
    }
    lock_give(LOCK_THREAD_HEAPS);
    if (!has_room)
        thread_heap_destroy(local);
}

void parking_clear(void)
{
    for (struct thread_heap *local; (local = unpark(0));)
        thread_heap_destroy(local);
}

size_t parking_bytes(void)
{
    return LOAD_RELAXED(parked.bytes);
}
