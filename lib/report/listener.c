/* The listener is a helper thread with a table of descriptors to itself, so the program can neither
 * see nor close its socket. It stops the program only to fork. The copy, which has none of the
 * program's descriptors either, works out the snapshot and sends it. */
#include "report/listener.h"

#include "base/message.h"
#include "base/options.h"
#include "collect/schedule.h"
#include "leaks/recording.h"
#include "leaks/snapshot.h"
#include "leaks/snapshot_stream.h"
#include "os/clock.h"
#include "os/helper_thread.h"
#include "os/sandbox.h"
#include "os/signal_mask.h"
#include "world/world.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>

enum {
    BACKLOG = 16,
    /* An asker that stops reading must not keep the copy's memory for ever. */
    SEND_SECONDS_MOST = 60,
    /* What SO_PEERCRED says of every user that the process's namespace has no number for. */
    UNMAPPED_USER = 65534,
    STARTING = 1,
};

#define FIRST_USER_NAMESPACE 0xeffffffdU

/* LOCK_LISTENER_CONTROL guards changes to these. The thread reads the first. */
static _Atomic int suspensions = 1;
static pid_t thread;

/* Set before the thread starts, because formatting needs thread-local variables. */
static struct sockaddr_un address;
static socklen_t address_length;

static _Atomic uint32_t outcome; /* STARTING, then 0 or a negative error number */

struct server {
    int socket;
    int dismissal; /* becomes readable when the thread is to end */
};

static uint64_t namespace_at(const char *path)
{
    struct stat status = { 0 };
    raw_syscall(SYS_newfstatat, AT_FDCWD, path, &status, 0);
    return status.st_ino;
}

static bool is_allowed(int connection)
{
    struct ucred asker = { .uid = (uid_t)-1 };
    socklen_t size = sizeof asker;
    uid_t real = 0, effective = 0, saved = 0;
    raw_syscall(SYS_getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &asker, &size);
    raw_syscall(SYS_getresuid, &real, &effective, &saved);
    if (asker.uid == UNMAPPED_USER &&
        namespace_at("/proc/thread-self/ns/user") != FIRST_USER_NAMESPACE)
        return false;
    return asker.uid == 0 || (asker.uid == real && real == effective && real == saved);
}

static void send_from_copy(const struct server *server, const struct snapshot *snapshot,
                           int connection)
{
    const struct timeval patience = { .tv_sec = SEND_SECONDS_MOST };
    raw_syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    raw_syscall(SYS_close, server->socket);
    raw_syscall(SYS_setsockopt, connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    snapshot_write(snapshot, connection);
    raw_syscall(SYS_exit_group, 0);
}

/* Returns NULL, or why there is no copy. */
static const char *start_copy(const struct server *server, int connection, long *copy)
{
    struct snapshot snapshot = { 0 };
    lock_take(LOCK_LISTENER_WORK);
    /* The holder may be waiting for the very code that a handler has left to suspend us. */
    while (!lock_take_within(LOCK_COLLECTOR, 10 * MILLISECOND)) {
        if (suspensions) {
            lock_give(LOCK_LISTENER_WORK);
            return "the process is changing its privileges";
        }
    }
    const char *failure = snapshot_stop(&snapshot, SNAPSHOT_ON_REQUEST, recording_is_on());
    if (!failure) {
        *copy = snapshot_fork();
        if (*copy == 0)
            send_from_copy(server, &snapshot, connection);
        world_resume();
        failure = *copy < 0 ? "the process cannot fork a copy of itself" : NULL;
    }
    lock_give(LOCK_COLLECTOR);
    lock_give(LOCK_LISTENER_WORK);
    return failure;
}

/* False if the thread is to end first. */
static bool await_input(const struct server *server, long descriptor)
{
    struct pollfd events[] = { { server->dismissal, POLLIN, 0 }, { (int)descriptor, POLLIN, 0 } };
    while (raw_syscall(SYS_ppoll, events, COUNT_OF(events), NULL, NULL) == -EINTR)
        continue;
    return !events[0].revents;
}

static void await_copy(const struct server *server, long copy)
{
    long handle = raw_syscall(SYS_pidfd_open, copy, 0);
    if (handle >= 0 && !await_input(server, handle))
        raw_syscall(SYS_pidfd_send_signal, handle, SIGKILL, NULL, 0);
    raw_syscall(SYS_close, handle);
    raw_syscall(SYS_wait4, copy, NULL, __WCLONE, NULL);
}

static void answer(const struct server *server, int connection)
{
    long copy = 0;
    const char *failure = is_allowed(connection) ? start_copy(server, connection, &copy)
                                                 : "only its own user or root may ask for one";
    if (failure)
        snapshot_stream_refuse(connection, failure);
    raw_syscall(SYS_close, connection);
    if (!failure)
        await_copy(server, copy);
}

static long open_server(struct server *server)
{
    const uint64_t dismissal = signal_bit(STOP_SIGNAL);
    long result = raw_syscall(SYS_close_range, 0, UINT32_MAX, CLOSE_RANGE_UNSHARE);
    if (result == 0)
        result = server->dismissal =
            (int)raw_syscall(SYS_signalfd4, -1, &dismissal, sizeof dismissal, 0);
    if (result >= 0)
        result = server->socket =
            (int)raw_syscall(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (result >= 0)
        result = raw_syscall(SYS_bind, server->socket, &address, address_length);
    return result < 0 ? result : raw_syscall(SYS_listen, server->socket, BACKLOG);
}

static void serve(unsigned index)
{
    (void)index;
    struct server server = { -1, -1 };
    long error = open_server(&server);
    raw_syscall(SYS_prctl, PR_SET_NAME, "besom listener");
    outcome = (uint32_t)error;
    futex_wake(&outcome, 1);
    while (!error && await_input(&server, server.socket)) {
        long connection = raw_syscall(SYS_accept4, server.socket, NULL, NULL, 0);
        if (connection >= 0)
            answer(&server, (int)connection);
    }
    if (server.socket >= 0)
        raw_syscall(SYS_close, server.socket);
}

static void start(void)
{
    static uint64_t space; /* kept for a process that has left /proc behind */
    thread = 0;
    if (!sandbox_allows(ABLE_TO_LISTEN) || !sandbox_allows(ABLE_TO_SNAPSHOT)) {
        MESSAGE_ONCE("cannot listen for besom snapshot: a seccomp filter forbids it");
        return;
    }
    uint64_t found = namespace_at("/proc/thread-self/ns/pid");
    space = found ? found : space;
    address_length = snapshot_address(&address, space, (pid_t)raw_syscall(SYS_getpid));
    outcome = STARTING;
    thread = listener_thread_start(serve);
    while (thread && outcome == STARTING)
        futex_wait(&outcome, STARTING, FOREVER);
    if (!thread || outcome)
        MESSAGE_ONCE("cannot listen for besom snapshot: %s",
                     thread ? strerrordesc_np(-(int)outcome) : "no thread can be started");
}

void listener_resume(void)
{
    if (!options.listen || schedule_is_forbidden())
        return;
    uint64_t mask = lock_take_blocking(LOCK_LISTENER_CONTROL, PROGRAM_SIGNALS);
    if (--suspensions == 0)
        start();
    lock_give_unblocking(LOCK_LISTENER_CONTROL, mask);
}

void listener_suspend(void)
{
    if (!options.listen)
        return;
    uint64_t mask = lock_take_blocking(LOCK_LISTENER_CONTROL, PROGRAM_SIGNALS);
    if (suspensions++ == 0 && thread) {
        if (!outcome)
            raw_syscall(SYS_tgkill, raw_syscall(SYS_getpid), thread, STOP_SIGNAL);
        listener_thread_join();
    }
    lock_give_unblocking(LOCK_LISTENER_CONTROL, mask);
}

void listener_reset_after_fork(void)
{
    locks_give(LOCKS_FROM(LOCK_LISTENER_CONTROL, LOCK_LISTENER_WORK));
    suspensions = 1;
}
