/* Calls that start a thread, or a task that shares the caller's memory. */
#include "interpose/handlers.h"

#include "leaks/final_snapshot.h"
#include "leaks/recording.h"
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

struct clone_start {
    int (*function)(void *argument);
    void *argument;
};

/* When this returns, libc ends the process by a system call of its own. */
static int start_clone(void *context)
{
    const struct clone_start *start = context;
    process_start();
    int status = start->function(start->argument);
    final_snapshot_take(SNAPSHOT_AT_IMMEDIATE_EXIT);
    return status;
}

static __typeof__(&clone) _Atomic next_clone; /* always set to the same */

static int clone_with_report(int (*function)(void *), void *stack, int flags, void *argument,
                             pid_t *parent_id, void *tls, pid_t *child_id)
{
    struct clone_start start = { function, argument };
    return next_clone(start_clone, stack, flags, &start, parent_id, tls, child_id);
}

static word_function *before_clone(struct interposer *interposer, const long *arguments)
{
    /* Marker threads are cloned through here too. */
    if (!range_contains(region_committed(REGION_STACKS), (uintptr_t)arguments[1]))
        prepare_for_clone((unsigned)arguments[2]);
    if (!recording_is_on() || !arguments[0] || arguments[2] & (CLONE_VM | CLONE_SETTLS))
        return interposer_next(interposer);
    next_clone = (__typeof__(&clone))(void (*)(void))interposer_next(interposer);
    return (word_function *)(void (*)(void))clone_with_report;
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
