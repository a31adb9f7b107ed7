/* The ways out that run no handlers. */
#include "libc/handlers.h"

#include "runtime/final_snapshot.h"

long handle_exit(struct call *call)
{
    final_snapshot_take(SNAPSHOT_AT_IMMEDIATE_EXIT);
    return call_directly(call);
}

INTERPOSE_COUNTED(_exit, 1, handle_exit);
INTERPOSE_COUNTED(_Exit, 1, handle_exit);
