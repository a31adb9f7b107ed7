#include "os/quiet_write.h"

#include "base/message.h"
#include "os/sandbox.h"
#include "os/signal_mask.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 2 };

/* Each is written before there are threads, or before a filter comes into force. */
static struct stat first_error_file;
static bool may_write_under_filter;

static bool await_room(int descriptor)
{
    struct pollfd wanted = { descriptor, POLLOUT, 0 };
    struct timespec patience = { .tv_sec = PATIENCE_SECONDS };
    long ready;
    while ((ready = raw_syscall(SYS_ppoll, &wanted, 1, &patience, NULL)) == -EINTR)
        continue;
    return ready != 0;
}

static long write_all(int descriptor, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        long written = raw_syscall(SYS_write, descriptor, bytes + done, size - done);
        bool may_go_on = written >= 0 || written == -EINTR ||
                         (written == -EAGAIN && sandbox_allows(ABLE_TO_WAIT_AND_DISCARD) &&
                          await_room(descriptor));
        if (!may_go_on)
            return written;
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

/* Of the signals that the program had blocked, those that it has yet to take. */
static uint64_t pending_of(uint64_t blocked)
{
    uint64_t pending = 0;
    if (blocked && sandbox_is_known_to_allow(ABLE_TO_WAIT_AND_DISCARD))
        raw_syscall(SYS_rt_sigpending, &pending, sizeof pending);
    return pending & blocked;
}

/* A signal that cannot be discarded stays blocked. */
long quiet_write(int descriptor, const void *bytes, size_t size)
{
    const uint64_t fatal = signal_bit(SIGPIPE) | signal_bit(SIGXFSZ);
    if (!sandbox_is_known_to_allow(ABLE_TO_WRITE))
        return -EPERM;
    uint64_t mask = signal_mask_block(fatal | signal_bit(SIGTTOU));
    uint64_t pending = pending_of(mask & fatal);
    long error = write_all(descriptor, bytes, size);
    uint64_t raised = error == -EPIPE   ? signal_bit(SIGPIPE)
                      : error == -EFBIG ? signal_bit(SIGXFSZ)
                                        : 0;
    if (raised & ~pending && syscall_if(ABLE_TO_WAIT_AND_DISCARD, SYS_rt_sigtimedwait, &raised,
                                        NULL, &(struct timespec){ 0 }, sizeof raised) == -EPERM)
        mask |= raised;
    signal_mask_restore(mask);
    return error;
}

/* A program that has closed standard error may have been given its number for its own data. */
static bool is_meant_for_messages(const struct stat *file)
{
    long flags = raw_syscall(SYS_fcntl, STDERR_FILENO, F_GETFL);
    return flags >= 0 &&
           ((file->st_dev == first_error_file.st_dev && file->st_ino == first_error_file.st_ino) ||
            S_ISCHR(file->st_mode) || flags & O_APPEND);
}

static struct stat error_file(void)
{
    struct stat file = { 0 };
    raw_syscall(SYS_fstat, STDERR_FILENO, &file);
    return file;
}

static bool may_write_message(void)
{
    if (!sandbox_is_open())
        return may_write_under_filter;
    struct stat file = error_file();
    return is_meant_for_messages(&file) &&
           (S_ISREG(file.st_mode) || !sandbox_is_known_to_allow(ABLE_TO_WAIT_AND_DISCARD) ||
            await_room(STDERR_FILENO));
}

static void write_message(const char *line, size_t length, bool is_last)
{
    if (is_last || may_write_message())
        quiet_write(STDERR_FILENO, line, length);
}

void quiet_write_init(void)
{
    if (message_writer == write_message)
        return;
    first_error_file = error_file();
    message_writer = write_message;
}

void quiet_write_prepare_for_filter(void)
{
    struct stat file = error_file();
    struct rlimit limit = { 0, 0 };
    raw_syscall(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    may_write_under_filter =
        is_meant_for_messages(&file) && (!S_ISREG(file.st_mode) || limit.rlim_cur == RLIM_INFINITY);
}
