#include "snapshot/processes.h"

#include "base/snapshot_format.h"
#include "support/progress.h"
#include "support/support.h"
#include "support/units.h"

#include <dirent.h>
#include <errno.h>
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

static int connect_to(int connection, pid_t process)
{
    struct stat space = { 0 };
    stat("/proc/self/ns/pid", &space);
    struct sockaddr_un address;
    socklen_t length = snapshot_address(&address, space.st_ino, process);
    struct timeval patience = { .tv_sec = SILENCE_SECONDS_MOST };
    struct ucred peer;
    if (setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0 ||
        setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0 ||
        connect(connection, (struct sockaddr *)&address, length) != 0 ||
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer }) != 0)
        return errno;
    return peer.pid == process ? 0 : EPERM;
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
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return errno;
    int error = connect_to(connection, process);
    error = error ? error : receive(connection, snapshot);
    close(connection);
    progress_end();
    return error == EAGAIN ? ETIMEDOUT : error;
}

void sleep_ms(unsigned milliseconds)
{
    usleep(milliseconds * 1000);
}
