#include "leaks/leak_mailbox.h"

#include "support/support.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

/* More than a pipe holds, so that one read empties it. */
#define BUFFER_BYTES (2 * MIB)

/* A program that root starts may change its user, and must still be able to write here. Others
 * cannot, since only the program's environment holds the name. */
static char *make_directory(mode_t mode_for_root)
{
    char *directory = text_format("%s/XXXXXX", scratch_directory());
    if (!mkdtemp(directory) || (geteuid() == 0 && (chmod(scratch_directory(), 0711) != 0 ||
                                                   chmod(directory, mode_for_root) != 0)))
        FAIL_WITH_ERRNO("cannot make the temporary directory %s", directory);
    return directory;
}

static int make_pipe(const char *path)
{
    int pipe = mkfifo(path, 0) == 0 && chmod(path, geteuid() == 0 ? 0622 : 0600) == 0
                   ? open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC)
                   : -1;
    if (pipe < 0)
        FAIL_WITH_ERRNO("cannot make the pipe %s", path);
    return pipe;
}

/* Returns how many bytes are left over, which it moves to the front. */
static size_t take_messages(struct mailbox *mailbox, char *bytes, size_t size)
{
    size_t done = 0;
    for (struct pipe_header header; !mailbox->is_damaged && size - done >= sizeof header;) {
        memcpy(&header, bytes + done, sizeof header);
        if (header.size <= PIPE_BODY_BYTES_MOST && size - done < sizeof header + header.size)
            break;
        mailbox->is_damaged = header.size > PIPE_BODY_BYTES_MOST ||
                              !roster_take(&mailbox->roster, &header, bytes + done + sizeof header);
        done += sizeof header + header.size;
    }
    if (mailbox->is_damaged)
        return 0;
    memmove(bytes, bytes + done, size - done);
    return size - done;
}

static void *read_until_closed(void *context)
{
    struct mailbox *mailbox = context;
    struct pollfd events[] = { { mailbox->closing, POLLIN, 0 }, { mailbox->pipe, POLLIN, 0 } };
    char *buffer = must_have(malloc(BUFFER_BYTES));
    size_t left = 0;
    while (!events[0].revents) {
        poll(events, COUNT_OF(events), -1);
        ssize_t size = read(mailbox->pipe, buffer + left, BUFFER_BYTES - left);
        if (size > 0)
            left = take_messages(mailbox, buffer, left + (size_t)size);
    }
    mailbox->is_damaged |= left > 0;
    free(buffer);
    return NULL;
}

/* The thread takes no signal: each is for the program, or comes of a write that has failed. */
char *mailbox_open(struct mailbox *mailbox, const struct leak_report *report)
{
    *mailbox =
        (struct mailbox){ .roster.judge.report = report, .closing = eventfd(0, EFD_CLOEXEC) };
    char *directory = make_directory(report ? 0711 : S_ISVTX | 0733);
    mailbox->roster.judge.pipe_path = text_format("%s/" LEAK_PIPE_NAME, directory);
    mailbox->pipe = make_pipe(mailbox->roster.judge.pipe_path);
    sigset_t all;
    sigset_t original;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &original);
    if (mailbox->closing < 0 ||
        (errno = pthread_create(&mailbox->reader, NULL, read_until_closed, mailbox)))
        FAIL_WITH_ERRNO("cannot start a thread");
    pthread_sigmask(SIG_SETMASK, &original, NULL);
    return directory;
}

void mailbox_close(struct mailbox *mailbox)
{
    eventfd_write(mailbox->closing, 1);
    pthread_join(mailbox->reader, NULL);
    close(mailbox->closing);
    close(mailbox->pipe);
}
