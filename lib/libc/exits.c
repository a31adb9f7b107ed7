/* The ways out that run no handlers. */
#include "libc/handlers.h"

#include "base/options.h"
#include "roots/tasks.h"
#include "runtime/collector.h"
#include "runtime/final_snapshot.h"
#include "runtime/listener.h"
#include "runtime/process.h"

long handle_exit(struct call *call)
{
    final_snapshot_take(SNAPSHOT_AT_IMMEDIATE_EXIT);
    return call_directly(call);
}

/* Once a thread has ended behind libc's back, libc does not end the process with its last one. The
 * listener would then keep it alive for ever. */
long handle_thread_exit(struct call *call)
{
    if (collector_is_forbidden())
        return call_directly(call);
    if (options.listen && process_is_own())
        listener_suspend();
    if (options.snapshot[0] && tasks_count() == 1)
        final_snapshot_take(SNAPSHOT_AT_IMMEDIATE_EXIT);
    return call_directly(call);
}

INTERPOSE_COUNTED(_exit, 1, handle_exit);
INTERPOSE_COUNTED(_Exit, 1, handle_exit);
