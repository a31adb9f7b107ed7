/* Programs take libgc's allocation lock to reveal a hidden pointer while its object cannot die.
 *
 * The layer's own calls wait for the holder before they collect. A collection that malloc starts
 * cannot, since the holder may itself be waiting in malloc; it spares every annotated block. */
#include "libgc/layer.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static THREAD_LOCAL bool is_mine;
static bool is_in_use; /* by the program, ever; until then allocation passes it by */

static THREAD_LOCAL bool entered_for_fork;

static void acquire(void)
{
    pthread_mutex_lock(&mutex);
    is_mine = true;
}

bool allocation_lock_enter(void)
{
    return (LOAD_RELAXED(is_in_use) || events_program_is_involved()) && allocation_lock_insist();
}

bool allocation_lock_insist(void)
{
    if (is_mine)
        return false;
    acquire();
    return true;
}

void allocation_lock_leave(bool entered)
{
    if (LIKELY(!entered))
        return;
    is_mine = false;
    pthread_mutex_unlock(&mutex);
}

bool allocation_lock_is_mine(void)
{
    return is_mine;
}

static void before_fork(void)
{
    entered_for_fork = !is_mine;
    if (entered_for_fork)
        acquire();
}

static void after_fork(void)
{
    allocation_lock_leave(entered_for_fork);
}

static void after_fork_in_child(void)
{
    members_reset_after_fork();
    after_fork();
}

void allocation_lock_handle_forks(void)
{
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

void GC_alloc_lock(void)
{
    STORE_RELAXED(is_in_use, true);
    acquire();
    if (!bridge.signals->has_revealed)
        bridge.signals->has_revealed = true;
    bridge.signals->revealing = true;
}

void GC_alloc_unlock(void)
{
    bridge.signals->revealing = false;
    allocation_lock_leave(true);
}

void *GC_call_with_alloc_lock(callback *function, void *data)
{
    GC_alloc_lock();
    void *result = function(data);
    GC_alloc_unlock();
    return result;
}
