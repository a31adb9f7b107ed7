/* Calls that start a thread, or a task that shares the caller's memory. */
#include "interpose/handlers.h"

#include "os/region.h"
#include "process/hooks.h"
#include "process/process.h"
#include "roots/dead_stack.h"
#include "world/tasks.h"
#include "world/thread_state.h"

#include <sched.h>
#include <unistd.h>

/* The parent of a vfork child cannot answer a signal until the child is gone, so no pause overlaps
 * that child. Nothing holds back any other process that shares the memory. */
void prepare_for_clone(uint64_t flags)
{
    process_before_task();
    if (!(flags & CLONE_VM))
        return;
    /* Otherwise the child might start Besom, and record its own process id. */
    process_start();
    if (!(flags & (CLONE_THREAD | CLONE_VFORK)))
        process_forbid_collection("another process shares this one's memory");
    if (flags & CLONE_THREAD) {
        dead_stacks_distrust();
        tasks_note_foreign_thread();
    }
    if (!(flags & CLONE_SETTLS))
        thread_state_share();
}

static word_function *before_vfork(struct interposer *interposer, const long *arguments)
{
    (void)arguments;
    prepare_for_clone(CLONE_VM | CLONE_VFORK);
    return interposer_next(interposer);
}

static word_function *before_clone(struct interposer *interposer, const long *arguments)
{
    /* Marker threads are cloned through here too. */
    if (!range_contains(region_committed(REGION_STACKS), (uintptr_t)arguments[1]))
        prepare_for_clone((unsigned)arguments[2]);
    return interposer_next(interposer);
}

static word_function *before_thread(struct interposer *interposer, const long *arguments)
{
    (void)arguments;
    process_before_thread();
    return interposer_next(interposer);
}

INTERPOSE_BY_JUMP(pthread_create, before_thread);
INTERPOSE_BY_JUMP(thrd_create, before_thread);
INTERPOSE_BY_JUMP(vfork, before_vfork);
INTERPOSE_BY_JUMP(__vfork, before_vfork);
INTERPOSE_BY_JUMP(clone, before_clone);
INTERPOSE_BY_JUMP(__clone, before_clone);
