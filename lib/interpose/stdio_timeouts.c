/* stdio reads and writes through libc's internal names, which cannot be interposed. The stop signal
 * restarts those calls, except on a socket with a timeout, where they fail with EINTR. So when a
 * program first sets such a timeout, the two entries of stdio's method table that make the calls
 * are replaced with ones that make them in a safe region. */
#include "interpose/interpose.h"
#include "os/signal_mask.h"
#include "roots/kernel_held.h"

#include <pthread.h>
#include <sys/socket.h>

static stream_method *_Atomic originals[2]; /* set before the table names the methods below */

static long call_original(int which, long stream, long buffer, long size)
{
    word_function *method = (word_function *)(void (*)(void))originals[which];
    return safe_region_call(&(struct word_call){ method, { stream, buffer, size } });
}

static long read_method(long stream, long buffer, long size)
{
    return call_original(0, stream, buffer, size);
}

static long write_method(long stream, long buffer, long size)
{
    return call_original(1, stream, buffer, size);
}

static void replace_all_methods(void)
{
    glibc_replace_stream_methods(read_method, write_method, originals);
}

/* Every caller waits for it, since each may use stdio next. One in a signal handler must not find
 * its own thread half way through. */
static void shield_stdio(void)
{
    static pthread_once_t shielded = PTHREAD_ONCE_INIT;
    static atomic_bool shield_is_up; /* only saves the system calls below */
    if (shield_is_up)
        return;
    uint64_t mask = signal_mask_block(PROGRAM_SIGNALS);
    pthread_once(&shielded, replace_all_methods);
    signal_mask_restore(mask);
    shield_is_up = true;
}

static long handle_setsockopt(struct call *call)
{
    int option = call_int(call, 2);
    if (call_int(call, 1) == SOL_SOCKET && (option == SO_RCVTIMEO || option == SO_SNDTIMEO) &&
        call->reaches_libc && sandbox_is_open())
        shield_stdio();
    return call_directly(call);
}

INTERPOSE(setsockopt, handle_setsockopt);
