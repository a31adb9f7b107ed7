#include "report/snapshot_copy.h"

#include "arch/syscall.h"
#include "leaks/recording.h"
#include "leaks/snapshot.h"
#include "leaks/snapshot_stream.h"
#include "os/clock.h"
#include "world/world.h"

#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

/* An asker that stops reading must not keep the copy's memory for ever. */
enum { SEND_SECONDS_MOST = 60 };

static void send_from_copy(const struct snapshot *snapshot, int connection)
{
    const struct timeval patience = { .tv_sec = SEND_SECONDS_MOST };
    raw_syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    raw_syscall(SYS_close_range, 0, connection - 1, 0);
    raw_syscall(SYS_close_range, connection + 1, UINT32_MAX, 0);
    raw_syscall(SYS_setsockopt, connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    snapshot_write(snapshot, connection);
    raw_syscall(SYS_exit_group, 0);
}

/* Returns NULL, or why there is no copy. */
static const char *fork_copy(int connection, const _Atomic int *suspensions, long *copy)
{
    struct snapshot snapshot = { 0 };
    lock_take(LOCK_LISTENER_WORK);
    /* The holder may be waiting for the very code that a handler has left to suspend us. */
    while (!lock_take_within(LOCK_COLLECTOR, 10 * MILLISECOND)) {
        if (*suspensions) {
            lock_give(LOCK_LISTENER_WORK);
            return "the process is changing its privileges";
        }
    }
    const char *failure = snapshot_stop(&snapshot, SNAPSHOT_ON_REQUEST, recording_is_on());
    if (!failure) {
        *copy = snapshot_fork();
        if (*copy == 0)
            send_from_copy(&snapshot, connection);
        world_resume();
        failure = *copy < 0 ? "the process cannot fork a copy of itself" : NULL;
    }
    lock_give(LOCK_COLLECTOR);
    lock_give(LOCK_LISTENER_WORK);
    return failure;
}

struct snapshot_copy snapshot_copy_start(int connection, const _Atomic int *suspensions)
{
    struct snapshot_copy copy = { 0, -1 };
    const char *failure = fork_copy(connection, suspensions, &copy.id);
    if (failure) {
        snapshot_stream_refuse(connection, failure);
        return (struct snapshot_copy){ 0, -1 };
    }
    copy.handle = (int)raw_syscall(SYS_pidfd_open, copy.id, 0);
    /* With nothing to poll, it has to be waited for here. */
    if (copy.handle < 0)
        snapshot_copy_end(&copy);
    return copy;
}

void snapshot_copy_end(struct snapshot_copy *copy)
{
    if (copy->handle >= 0) {
        raw_syscall(SYS_pidfd_send_signal, copy->handle, SIGKILL, NULL, 0);
        raw_syscall(SYS_close, copy->handle);
    }
    if (copy->id)
        raw_syscall(SYS_wait4, copy->id, NULL, __WCLONE, NULL);
    *copy = (struct snapshot_copy){ 0, -1 };
}
