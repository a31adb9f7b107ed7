#include "alloc/thread.h"

#include "alloc/observer.h"
#include "arch/syscall.h"
#include "heap/parking.h"
#include "os/readiness.h"
#include "os/sandbox.h"
#include "world/program_signals.h"
#include "world/thread_state.h"

#include <pthread.h>
#include <string.h>

static struct thread_heap empty_heap;

THREAD_LOCAL struct besom_thread_v1 *besom_thread_v1 = &empty_heap.inlined;
THREAD_LOCAL struct thread_heap *own_heap;

/* Its exit hook has run, and will not again, though libc and later destructors may still
 * allocate. */
static THREAD_LOCAL bool is_ending;

static struct thread_heap *shared_heap;

_Atomic int thread_perturbation;

static pthread_key_t exit_key;
static bool has_exit_key;

void thread_close_fast_paths(void)
{
    besom_thread_v1 = &empty_heap.inlined;
}

static void choose_fast_paths(void)
{
    bool is_open = own_heap && !observer && !thread_perturbation;
    besom_thread_v1 = is_open ? &own_heap->inlined : &empty_heap.inlined;
}

void thread_set_perturbation(int value)
{
    thread_perturbation = value;
    choose_fast_paths();
}

/* An ended thread's stack stays a root while glibc keeps it. The addresses of the runs that were
 * just returned lie there, and each is one past the end of the last block that the thread got. */
static NOINLINE void erase_dead_frames(void)
{
    char frames[KIB];
    explicit_bzero(frames, sizeof frames);
}

static void at_thread_exit(void *unused)
{
    (void)unused;
    struct thread_heap *local = thread_own_heap();
    is_ending = true;
    thread_close_fast_paths();
    own_heap = NULL;
    bool is_held_off = observer && observer->hold_off && observer->hold_off();
    /* An observer expects what a thread has freed to leave the caches when it ends. */
    if (local)
        (observer ? thread_heap_destroy : parking_leave)(local);
    program_signals_deliver_if(is_held_off);
    erase_dead_frames();
}

void thread_init(void)
{
    has_exit_key = pthread_key_create(&exit_key, at_thread_exit) == 0;
}

struct thread_heap *thread_ensure_heap(void)
{
    struct thread_heap *local = thread_own_heap();
    /* A filter that forbids collection may kill for asking for an id, and then none is needed. */
    bool may_ask = sandbox_is_open();
    /* A vfork child would put its own id on a heap that its parent's thread then goes on using. */
    if (local || is_ending || (may_ask && !process_is_own()))
        return local;
    local = parking_obtain(may_ask ? (pid_t)raw_syscall(SYS_gettid) : 0);
    if (!local)
        return NULL;
    own_heap = local;
    if (may_ask)
        thread_state_own(); /* so that a pause finds it even without /proc */
    choose_fast_paths();
    if (has_exit_key)
        pthread_setspecific(exit_key, local);
    return local;
}

struct thread_heap *thread_enter(void)
{
    struct thread_heap *local = thread_ensure_heap();
    choose_fast_paths();
    if (local)
        return local;
    lock_take(LOCK_SHARED_HEAP);
    if (!shared_heap)
        shared_heap = thread_heap_create(0);
    local = shared_heap;
    if (!local)
        lock_give(LOCK_SHARED_HEAP);
    return local;
}

void thread_leave(struct thread_heap *local)
{
    if (local != own_heap)
        lock_give(LOCK_SHARED_HEAP);
}
