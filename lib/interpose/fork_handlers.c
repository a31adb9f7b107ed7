/* pthread_atfork, which each library links as a call of this. */
#include "interpose/interpose.h"
#include "process/process.h"

static long register_ours_first(struct call *call)
{
    process_register_fork_handlers();
    return call_directly(call);
}

INTERPOSE(__register_atfork, register_ours_first);
