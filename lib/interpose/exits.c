/* The ways out that run no handlers. */
#include "interpose/handlers.h"

#include "audit/life.h"
#include "base/options.h"
#include "collect/schedule.h"
#include "leaks/final_snapshot.h"
#include "process/hooks.h"
#include "process/process.h"
#include "report/listener.h"
#include "world/tasks.h"

long handle_exit(struct call *call)
{
    final_snapshot_take(SNAPSHOT_AT_IMMEDIATE_EXIT);
    audited_finish();
    process_before_leaving();
    return call_directly(call);
}

/* Once a thread has ended behind libc's back, libc does not end the process with its last one. The
 * listener would then keep it alive for ever. */
bool thread_exit_ends_process(void)
{
    if (schedule_is_forbidden())
        return false;
    if (options.listen && process_is_own())
        listener_suspend();
    return (options.snapshot[0] || options.audit[0]) && tasks_count() == 1;
}

long handle_thread_exit(struct call *call)
{
    return thread_exit_ends_process() ? handle_exit(call) : call_directly(call);
}

/* The parent leaves by an _exit inside libc. */
static long handle_daemon(struct call *call)
{
    final_snapshot_take(SNAPSHOT_AT_IMMEDIATE_EXIT);
    audited_finish();
    process_after_staying(process_before_leaving());
    long result = call_directly(call);
    if ((int)result)
        final_snapshot_promise();
    audited_continue();
    return result;
}

INTERPOSE_COUNTED(_exit, 1, handle_exit);
INTERPOSE_COUNTED(_Exit, 1, handle_exit);
INTERPOSE_COUNTED(daemon, 2, handle_daemon);
