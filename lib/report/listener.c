/* The listener is a helper thread with a table of descriptors to itself, so the program can neither
 * see nor close its sockets. It waits for no client: one that is slow or dead only takes a place in
 * a short queue, until newer ones push it out. */
#include "report/listener.h"

#include "base/control_format.h"
#include "base/message.h"
#include "base/options.h"
#include "collect/schedule.h"
#include "leaks/command_pipe.h"
#include "leaks/snapshot_stream.h"
#include "os/clock.h"
#include "os/helper_thread.h"
#include "os/sandbox.h"
#include "os/signal_mask.h"
#include "report/control_answers.h"
#include "report/deputy.h"
#include "report/snapshot_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>

enum {
    BACKLOG = 16,
    CLIENTS_MOST = 32,
    /* What SO_PEERCRED says of every user that the process's namespace has no number for. */
    UNMAPPED_USER = 65534,
    STARTING = 1,
};

#define NOT_ALLOWED "only its own user or root may ask"

#define FIRST_USER_NAMESPACE 0xeffffffdU

/* LOCK_LISTENER_CONTROL guards changes to these. The thread reads the first. */
static _Atomic int suspensions = 1;
static pid_t thread;

static uint64_t space; /* its PID namespace; kept for a process that has left /proc behind */

static _Atomic uint32_t outcome; /* STARTING, then 0 or a negative error number */

struct client {
    int socket;
    size_t length;
    char request[CONTROL_REQUEST_BYTES_MOST];
};

struct server {
    int dismissal; /* becomes readable when the thread is to end */
    int snapshots, control;
    struct snapshot_copy copy;
    size_t client_count;
    struct client clients[CLIENTS_MOST]; /* of `control`, the oldest first */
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

/* -1 if there is none. With no descriptor free the request stays, so it rests and does not spin. */
static int accept_from(int socket, int flags)
{
    long connection = raw_syscall(SYS_accept4, socket, NULL, NULL, flags);
    if (connection < 0 && connection != -EAGAIN)
        futex_wait(&outcome, 0, 10 * MILLISECOND);
    return connection < 0 ? -1 : (int)connection;
}

static void answer_snapshot(struct server *server)
{
    int connection = accept_from(server->snapshots, 0);
    if (connection < 0)
        return;
    if (is_allowed(connection))
        server->copy = snapshot_copy_start(connection, &suspensions);
    else
        snapshot_stream_refuse(connection, NOT_ALLOWED " for one");
    raw_syscall(SYS_close, connection);
}

static void drop_client(struct server *server, size_t index)
{
    struct client *client = &server->clients[index];
    raw_syscall(SYS_close, client->socket);
    memmove(client, client + 1, (--server->client_count - index) * sizeof *client);
}

static void admit_client(struct server *server)
{
    int connection = accept_from(server->control, SOCK_NONBLOCK);
    if (connection < 0)
        return;
    if (!is_allowed(connection)) {
        control_refuse(connection, NOT_ALLOWED);
        raw_syscall(SYS_close, connection);
        return;
    }
    if (server->client_count == CLIENTS_MOST)
        drop_client(server, 0);
    server->clients[server->client_count++] = (struct client){ .socket = connection };
}

/* False once it has had its answer, or has gone. */
static bool hear_client(struct client *client)
{
    long size = raw_syscall(SYS_read, client->socket, client->request + client->length,
                            sizeof client->request - client->length);
    if (size <= 0)
        return size == -EAGAIN;
    client->length += (size_t)size;
    char *end = memchr(client->request, '\n', client->length);
    if (end) {
        end[end > client->request && end[-1] == '\r' ? -1 : 0] = '\0';
        control_answer(client->socket, client->request);
    } else if (client->length == sizeof client->request) {
        control_refuse(client->socket, "the request is too long");
    }
    return !end && client->length < sizeof client->request;
}

/* False if the thread is to end. One copy at a time, so a second asker waits in the backlog. */
static bool serve_once(struct server *server)
{
    enum { DISMISSAL, SNAPSHOT, CONTROL, CLIENTS };
    struct pollfd events[CLIENTS + CLIENTS_MOST] = {
        [DISMISSAL] = { server->dismissal, POLLIN, 0 },
        [SNAPSHOT] = { server->copy.id ? server->copy.handle : server->snapshots, POLLIN, 0 },
        [CONTROL] = { server->control, POLLIN, 0 },
    };
    for (size_t index = 0; index < server->client_count; index++)
        events[CLIENTS + index] = (struct pollfd){ server->clients[index].socket, POLLIN, 0 };
    long ready = raw_syscall(SYS_ppoll, events, CLIENTS + server->client_count, NULL, NULL);
    /* The program may have lowered RLIMIT_NOFILE below the number of events. */
    if (ready < 0 && ready != -EINTR)
        futex_wait(&outcome, 0, 10 * MILLISECOND);
    if (events[DISMISSAL].revents || (ready < 0 && suspensions))
        return false;
    for (size_t index = server->client_count; index-- > 0;)
        if (events[CLIENTS + index].revents && !hear_client(&server->clients[index]))
            drop_client(server, index);
    if (events[CONTROL].revents)
        admit_client(server);
    if (events[SNAPSHOT].revents && server->copy.id)
        snapshot_copy_end(&server->copy);
    else if (events[SNAPSHOT].revents)
        answer_snapshot(server);
    return true;
}

/* The socket, or a negative error number. */
static int listen_at(socklen_t (*fill_in)(struct sockaddr_un *address, uint64_t space, pid_t id))
{
    struct sockaddr_un address;
    socklen_t length = fill_in(&address, space, (pid_t)raw_syscall(SYS_getpid));
    long socket = raw_syscall(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    long error = socket < 0 ? socket : raw_syscall(SYS_bind, socket, &address, length);
    if (!error)
        error = raw_syscall(SYS_listen, socket, BACKLOG);
    return (int)(error ? error : socket);
}

static void serve_until_dismissed(void)
{
    const uint64_t dismissal = signal_bit(STOP_SIGNAL);
    struct server server = { .copy.handle = -1 };
    int result = server.dismissal =
        (int)raw_syscall(SYS_signalfd4, -1, &dismissal, sizeof dismissal, 0);
    if (result >= 0)
        result = server.snapshots = listen_at(snapshot_address);
    if (result >= 0)
        result = server.control = listen_at(control_address);
    outcome = result < 0 ? (uint32_t)result : 0;
    futex_wake(&outcome, 1);
    while (result >= 0 && serve_once(&server))
        continue;
    snapshot_copy_end(&server.copy);
}

static void serve(unsigned index)
{
    (void)index;
    raw_syscall(SYS_prctl, PR_SET_NAME, LISTENER_NAME);
    long error = raw_syscall(SYS_close_range, 0, UINT32_MAX, CLOSE_RANGE_UNSHARE);
    if (error) {
        outcome = (uint32_t)error;
        futex_wake(&outcome, 1);
        return;
    }
    serve_until_dismissed();
    /* Now, and not as the thread ends: its successor needs the addresses. */
    raw_syscall(SYS_close_range, 0, UINT32_MAX, 0);
}

/* After unshare(CLONE_NEWPID) no thread can start. `besom leaks` listens without being asked to,
 * and needs an answer only from a process that outlives the run, so it speaks only of that one. */
static void explain_failure(void)
{
    if (!thread && options.snapshot[0] && command_pipe_is_usable())
        command_pipe_excuse("it has made no report, and can start no thread to be asked for one");
    else
        MESSAGE_ONCE("cannot listen for besom status, control or snapshot: %s",
                     thread ? strerrordesc_np(-(int)outcome) : "no thread can be started");
}

static void start(void)
{
    thread = 0;
    if (!sandbox_allows(ABLE_TO_LISTEN) || !sandbox_allows(ABLE_TO_SNAPSHOT)) {
        MESSAGE_ONCE(
            "cannot listen for besom status, control or snapshot: a seccomp filter forbids it");
        return;
    }
    uint64_t found = namespace_at("/proc/thread-self/ns/pid");
    space = found ? found : space;
    outcome = STARTING;
    /* First, so that no order finds it missing. */
    deputy_start();
    thread = lasting_thread_start(THREAD_LISTENER, serve);
    while (thread && outcome == STARTING)
        futex_wait(&outcome, STARTING, FOREVER);
    if (thread && !outcome)
        return;
    deputy_stop();
    explain_failure();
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
        deputy_stop();
        lasting_thread_join(THREAD_LISTENER);
    }
    lock_give_unblocking(LOCK_LISTENER_CONTROL, mask);
}

void listener_reset_after_fork(void)
{
    locks_give(LOCKS_FROM(LOCK_LISTENER_CONTROL, LOCK_LISTENER_WORK));
    suspensions = 1;
}
