#include "leaks/snapshot_delivery.h"

#include "arch/syscall.h"
#include "base/message.h"
#include "base/options.h"
#include "leaks/command_pipe.h"
#include "leaks/snapshot_stream.h"
#include "leaks/spare_descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

/* Guarded by the collector's lock; in the child of a fork, by there being one thread. */
static char path[PATH_MAX], partial_path[PATH_MAX + sizeof SNAPSHOT_PARTIAL_SUFFIX];

struct delivery {
    struct snapshot *snapshot;
    const char *failure;
};

static void name_file(void)
{
    if (!options_expand_path(options.snapshot, path))
        path[0] = '\0';
    stpcpy(stpcpy(partial_path, path), SNAPSHOT_PARTIAL_SUFFIX);
}

/* Returns a descriptor or a negative error number. Only a plain file is ever replaced. */
static long create_partial(void)
{
    struct stat status = { .st_mode = S_IFREG };
    if (!path[0])
        return -ENAMETOOLONG;
    raw_syscall(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW);
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? -EISDIR : -EEXIST;
    raw_syscall(SYS_unlinkat, AT_FDCWD, partial_path, 0);
    return raw_syscall(SYS_openat, AT_FDCWD, partial_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                       S_IRUSR | S_IWUSR);
}

void snapshot_promise(void)
{
    if (command_pipe_is_usable()) {
        command_pipe_introduce(snapshot_start_time());
        command_pipe_drop_if_reachable();
        return;
    }
    name_file();
    long file = create_partial();
    if (file >= 0)
        raw_syscall(SYS_close, file);
}

void snapshot_withdraw(void)
{
    command_pipe_keep();
    if (path[0])
        raw_syscall(SYS_unlinkat, AT_FDCWD, partial_path, 0);
}

static long write_file(const struct delivery *delivery)
{
    long file = create_partial();
    if (file < 0)
        return file;
    long error = 0;
    if (delivery->failure)
        snapshot_stream_refuse((int)file, delivery->failure);
    else
        error = snapshot_write(delivery->snapshot, (int)file);
    long closed = raw_syscall(SYS_close, file);
    if (error || closed)
        return error ? error : closed;
    return raw_syscall(SYS_renameat, AT_FDCWD, partial_path, AT_FDCWD, path);
}

static void write_file_or_explain(void *delivery)
{
    long error = write_file(delivery);
    if (error)
        message_print("cannot write the snapshot %s: %s", path, strerrordesc_np((int)-error));
}

/* The command misses what does not arrive, and says so. It may also have ended long ago. */
static void send_to_command(void *context)
{
    const struct delivery *delivery = context;
    struct snapshot *snapshot = delivery->snapshot;
    if (delivery->failure) {
        command_pipe_excuse(delivery->failure);
        return;
    }
    long pipe = command_pipe_open();
    if (pipe < 0)
        return;
    snapshot_write(snapshot, (int)pipe);
    command_pipe_end_snapshot((int)pipe, snapshot->pipe_serial,
                              snapshot->only_error ? PIPE_ERRORS_END
                              : snapshot_cause_is_check(snapshot->process.cause)
                                  ? PIPE_CHECK_END
                                  : PIPE_SNAPSHOT_END);
}

void snapshot_deliver(struct snapshot *snapshot, const char *failure)
{
    struct delivery delivery = { snapshot, failure };
    void (*deliver)(void *delivery) =
        command_pipe_is_usable() ? send_to_command : write_file_or_explain;
    if (command_pipe_is_usable())
        snapshot->pipe_serial = command_pipe_new_serial();
    else
        name_file();
    if (spare_descriptors_are_needed())
        spare_descriptors_call(deliver, &delivery);
    else
        deliver(&delivery);
}
