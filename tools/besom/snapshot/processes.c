#include "snapshot/processes.h"

#include "base/quantity.h"
#include "base/snapshot_format.h"
#include "support/progress.h"
#include "support/support.h"
#include "support/units.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A process may be silent for this long while it works through a large heap. */
enum { SILENCE_SECONDS_MOST = 120 };

/* 0 if it has ended. A process whose first thread alone has ended looks like a zombie too. */
static pid_t parent_of(pid_t process)
{
    char *path = text_format("/proc/%d/status", process);
    FILE *status = fopen(path, "re");
    free(path);
    if (!status)
        return 0;
    long parent = 0;
    bool is_zombie = false;
    for (char line[256]; fgets(line, sizeof line, status);) {
        is_zombie |= starts_with(line, "State:\tZ");
        if (starts_with(line, "PPid:"))
            parent = strtol(line + strlen("PPid:"), NULL, 10);
        if (is_zombie && strcmp(line, "Threads:\t1\n") == 0)
            parent = 0;
    }
    fclose(status);
    return (pid_t)parent;
}

struct processes process_descendants(pid_t ancestor)
{
    struct processes all = { 0 };
    struct processes parents = { 0 };
    DIR *directory = opendir("/proc");
    for (struct dirent *entry; directory && (entry = readdir(directory));) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        ARRAY_APPEND(&all, process);
        ARRAY_APPEND(&parents, process ? parent_of(process) : 0);
    }
    if (directory)
        closedir(directory);

    struct processes found = { 0 };
    for (size_t next = 0; next <= found.count; next++) {
        for (size_t index = 0; index < all.count; index++) {
            if (parents.items[index] == (next ? found.items[next - 1] : ancestor)) {
                ARRAY_APPEND(&found, all.items[index]);
                parents.items[index] = 0;
            }
        }
    }
    free(all.items);
    free(parents.items);
    return found;
}

bool processes_contain(struct processes processes, pid_t process)
{
    for (size_t index = 0; index < processes.count; index++)
        if (processes.items[index] == process)
            return true;
    return false;
}

char *process_read(pid_t process, const char *subject)
{
    char *path = text_format("/proc/%d/%s", process, subject);
    FILE *file = fopen(path, "re");
    char *text = NULL;
    if (!file || getdelim(&text, &(size_t){ 0 }, '\0', file) < 0) {
        free(text);
        text = must_have(strdup(""));
    }
    if (file)
        fclose(file);
    free(path);
    return text;
}

pid_t process_parse(const char *text)
{
    unsigned process;
    if (!quantity_parse_count(text, "", INT_MAX, &process))
        FAIL("'%s' is not a process id", text);
    return (pid_t)process;
}

pid_t process_behind_command(pid_t process)
{
    char *name = process_read(process, "comm");
    struct processes children = { 0 };
    if (strcmp(name, "besom\n") == 0)
        children = process_descendants(process);
    pid_t program = children.count ? children.items[0] : process;
    free(children.items);
    free(name);
    return program;
}

bool process_is_running(pid_t process)
{
    char *status = process_read(process, "status");
    bool is_zombie = strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t1\n");
    free(status);
    return !is_zombie && (kill(process, 0) == 0 || errno != ESRCH);
}

bool process_is_stopped(pid_t process)
{
    char *status = process_read(process, "status");
    bool is_stopped = strstr(status, "\nState:\tT");
    free(status);
    return is_stopped;
}

/* What it calls itself: the last of its ids, if it is in a PID namespace inside ours. */
static pid_t inner_id(pid_t process, bool *is_nested)
{
    char *status = process_read(process, "status");
    char *cursor = strstr(status, "\nNSpid:");
    long id = process;
    size_t count = 0;
    for (cursor = cursor ? cursor + strlen("\nNSpid:") : ""; *cursor == '\t'; count++)
        id = strtol(cursor, &cursor, 10);
    *is_nested = count > 1;
    free(status);
    return (pid_t)id;
}

/* 0 if we may not look. */
static uint64_t namespace_of(pid_t process, const char *kind)
{
    struct stat status = { 0 };
    char *path = text_format("/proc/%d/ns/%s", process, kind);
    stat(path, &status);
    free(path);
    return status.st_ino;
}

static bool enter_network_of(pid_t process)
{
    char *path = text_format("/proc/%d/ns/net", process);
    int network = open(path, O_RDONLY | O_CLOEXEC);
    bool has_entered = network >= 0 && setns(network, CLONE_NEWNET) == 0;
    if (network >= 0)
        close(network);
    free(path);
    return has_entered;
}

/* An abstract address belongs to a network namespace, and a container has its own. The command has
 * no other use for the network, so it stays in the last that it entered. */
int process_connect(pid_t process, address_function fill_in, unsigned seconds_most)
{
    static uint64_t network;
    network = network ? network : namespace_of(getpid(), "net");
    uint64_t theirs = namespace_of(process, "net");
    if (theirs && theirs != network && !enter_network_of(process))
        return -ENETUNREACH;
    network = theirs ? theirs : network;

    bool is_nested;
    pid_t id = inner_id(process, &is_nested);
    struct sockaddr_un address;
    socklen_t length = fill_in(&address, namespace_of(is_nested ? process : getpid(), "pid"), id);
    struct timeval patience = { .tv_sec = seconds_most };
    struct ucred peer;
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return -errno;
    int error = 0;
    if (setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0 ||
        setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0 ||
        connect(connection, (struct sockaddr *)&address, length) != 0 ||
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer }) != 0)
        error = errno == EAGAIN ? ETIMEDOUT : errno;
    else if (peer.pid != process)
        error = EPERM;
    if (error)
        close(connection);
    return error ? -error : connection;
}

static int receive(int connection, struct file_contents *snapshot)
{
    for (size_t capacity = 0;;) {
        if (snapshot->size == capacity) {
            capacity = size_max(2 * capacity, MIB);
            snapshot->bytes = must_have(realloc(snapshot->bytes, capacity));
        }
        progress_step("received %s of the snapshot", bytes_label((double)snapshot->size).text);
        ssize_t size =
            read(connection, snapshot->bytes + snapshot->size, capacity - snapshot->size);
        if (size < 0 && errno == EINTR)
            continue;
        if (size <= 0)
            return size == 0 || errno == ECONNRESET ? 0 : errno;
        snapshot->size += (size_t)size;
    }
}

int process_request_snapshot(pid_t process, struct file_contents *snapshot)
{
    *snapshot = (struct file_contents){ 0 };
    int connection = process_connect(process, snapshot_address, SILENCE_SECONDS_MOST);
    if (connection < 0)
        return -connection;
    int error = receive(connection, snapshot);
    close(connection);
    progress_end();
    return error == EAGAIN ? ETIMEDOUT : error;
}

void sleep_ms(unsigned milliseconds)
{
    usleep(milliseconds * 1000);
}
