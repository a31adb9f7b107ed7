/* Calls that wait, and move no data that could hold a pointer. Each is made in a safe region.
 *
 * pthread_join is not among them, because it frees memory and unmaps a stack. Like a wait for a
 * mutex, it takes a signal without the program noticing. */
#include "interpose/handlers.h"

#include "glibc/glibc.h"
#include "process/hooks.h"

#include <sys/wait.h>

#define BLOCKING(function, count) INTERPOSE_COUNTED(function, count, call_blocking)
#define WAITING(function, count) INTERPOSE_COUNTED(function, count, call_waiting)

/* Sleeping. */
WAITING(sleep, 1);
WAITING(usleep, 1);
WAITING(nanosleep, 2);
WAITING(__nanosleep, 2);
WAITING(clock_nanosleep, 4);
WAITING(thrd_sleep, 2);

/* Waiting for descriptors. */
WAITING(poll, 3);
WAITING(__poll, 3);
WAITING(__poll_chk, 4);
WAITING(ppoll, 4);
WAITING(__ppoll_chk, 5);
WAITING(select, 5);
WAITING(__select, 5);
WAITING(pselect, 6);
WAITING(aio_suspend, 3);
WAITING(aio_suspend64, 3);

/* Waiting for signals and processes. */
WAITING(pause, 0);
WAITING(sigsuspend, 1);
WAITING(__sigsuspend, 1);
WAITING(sigpause, 1);
WAITING(__sigpause, 2);
WAITING(__xpg_sigpause, 1);
WAITING(sigwait, 2);
WAITING(wait, 1);

static long wait_with_options(struct call *call, int index)
{
    if ((unsigned)call_int(call, index) & (__WALL | __WCLONE))
        process_before_wait_for_clones();
    return call_waiting(call);
}

static long handle_wait3(struct call *call)
{
    return wait_with_options(call, 1);
}

long handle_wait4(struct call *call)
{
    return wait_with_options(call, 2);
}

long handle_waitid(struct call *call)
{
    return wait_with_options(call, 3);
}

INTERPOSE_COUNTED(waitpid, 3, handle_wait4);
INTERPOSE_COUNTED(waitid, 4, handle_waitid);
INTERPOSE_COUNTED(wait3, 3, handle_wait3);
INTERPOSE_COUNTED(wait4, 4, handle_wait4);

/* Waiting for other threads. */
WAITING(sem_wait, 1);
WAITING(sem_timedwait, 2);
WAITING(sem_clockwait, 3);
WAITING(pthread_barrier_wait, 1);
WAITING(cnd_wait, 2);
WAITING(cnd_timedwait, 3);

/* Connections and devices. */
WAITING(accept, 3);
WAITING(accept4, 4);
BLOCKING(connect, 3);
BLOCKING(__connect, 3);
BLOCKING(tcdrain, 1);
BLOCKING(getrandom, 3);

/* Files, where a signal would have to wait for the disk, and bulk copies. */
BLOCKING(pread, 4);
BLOCKING(pread64, 4);
BLOCKING(__pread_chk, 5);
BLOCKING(__pread64_chk, 5);
BLOCKING(preadv, 4);
BLOCKING(preadv64, 4);
BLOCKING(pwrite, 4);
BLOCKING(pwrite64, 4);
BLOCKING(pwritev, 4);
BLOCKING(pwritev64, 4);
BLOCKING(fsync, 1);
BLOCKING(fdatasync, 1);
BLOCKING(flock, 2);
BLOCKING(sendfile, 4);
BLOCKING(sendfile64, 4);
BLOCKING(splice, 6);
BLOCKING(tee, 4);
BLOCKING(vmsplice, 4);
BLOCKING(copy_file_range, 6);

static long handle_condition_wait(struct call *call)
{
    return glibc_mutex_is_plain(call_pointer(call, 1)) ? call_waiting(call) : call_directly(call);
}

INTERPOSE_COUNTED(pthread_cond_wait, 2, handle_condition_wait);
INTERPOSE_COUNTED(pthread_cond_timedwait, 3, handle_condition_wait);
INTERPOSE_COUNTED(pthread_cond_clockwait, 4, handle_condition_wait);
