/* Calls that wait, and move no data that could hold a pointer. Each is made in a safe region.
 *
 * pthread_join is not among them, because it frees memory and unmaps a stack. Like a wait for a
 * mutex, it takes a signal without the program noticing. */
#include "libc/interpose.h"

#include <pthread.h>

#define BLOCKING(function) INTERPOSE(function, call_blocking)

/* Sleeping. */
BLOCKING(sleep);
BLOCKING(usleep);
BLOCKING(nanosleep);
BLOCKING(__nanosleep);
BLOCKING(clock_nanosleep);
BLOCKING(thrd_sleep);

/* Waiting for descriptors. */
BLOCKING(poll);
BLOCKING(__poll);
BLOCKING(__poll_chk);
BLOCKING(ppoll);
BLOCKING(__ppoll_chk);
BLOCKING(select);
BLOCKING(__select);
BLOCKING(pselect);
BLOCKING(aio_suspend);
BLOCKING(aio_suspend64);

/* Waiting for signals and processes. */
BLOCKING(pause);
BLOCKING(sigsuspend);
BLOCKING(__sigsuspend);
BLOCKING(sigpause);
BLOCKING(__sigpause);
BLOCKING(__xpg_sigpause);
BLOCKING(sigwait);
BLOCKING(wait);
BLOCKING(waitpid);
BLOCKING(waitid);
BLOCKING(wait3);
BLOCKING(wait4);

/* Waiting for other threads. */
BLOCKING(sem_wait);
BLOCKING(sem_timedwait);
BLOCKING(sem_clockwait);
BLOCKING(pthread_barrier_wait);
BLOCKING(cnd_wait);
BLOCKING(cnd_timedwait);

/* Connections and devices. */
BLOCKING(accept);
BLOCKING(accept4);
BLOCKING(connect);
BLOCKING(__connect);
BLOCKING(ioctl);
BLOCKING(tcdrain);
BLOCKING(getrandom);

/* Files, where a signal would have to wait for the disk, and bulk copies. */
BLOCKING(pread);
BLOCKING(pread64);
BLOCKING(__pread_chk);
BLOCKING(__pread64_chk);
BLOCKING(preadv);
BLOCKING(preadv64);
BLOCKING(pwrite);
BLOCKING(pwrite64);
BLOCKING(pwritev);
BLOCKING(pwritev64);
BLOCKING(fsync);
BLOCKING(fdatasync);
BLOCKING(flock);
BLOCKING(sendfile);
BLOCKING(sendfile64);
BLOCKING(splice);
BLOCKING(tee);
BLOCKING(vmsplice);
BLOCKING(copy_file_range);

/* Bits of a glibc mutex's kind. Locking the first relinks a list, and the second allocates. */
enum { MUTEX_ROBUST = 16, MUTEX_PRIORITY_CEILING = 64 };

static long handle_condition_wait(struct call *call)
{
    pthread_mutex_t *mutex = call_pointer(call, 1);
    if (LOAD_RELAXED(mutex->__data.__kind) & (MUTEX_ROBUST | MUTEX_PRIORITY_CEILING))
        return call_directly(call);
    return call_blocking(call);
}

INTERPOSE(pthread_cond_wait, handle_condition_wait);
INTERPOSE(pthread_cond_timedwait, handle_condition_wait);
INTERPOSE(pthread_cond_clockwait, handle_condition_wait);
