/* Jobs queued for oneself through every kind of channel, at odd offsets inside larger messages. */
#include "case.h"
#include <fcntl.h>
#include <mqueue.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum { BY_WRITEV, BY_SYSCALL, BY_SEND, BY_SENDMSG, BY_SENDMMSG, BY_QUEUE, BY_EVENTFD, WAYS };
enum { JOBS = 8 };

struct __attribute__((packed)) message {
    char tag[3];
    void *job;
};

static int channel[2], sockets[2], events[JOBS];
static mqd_t queue;

NOINLINE static void enqueue(int way, unsigned id)
{
    struct message message = { "job", block_new(id) };
    struct iovec pieces[] = { { &message, 1 }, { message.tag + 1, sizeof message - 1 } };
    struct mmsghdr header = { .msg_hdr = { .msg_iov = pieces, .msg_iovlen = COUNT(pieces) } };

    if (way == BY_WRITEV)
        CHECK(writev(channel[1], pieces, COUNT(pieces)) == sizeof message);
    else if (way == BY_SYSCALL)
        CHECK(syscall(SYS_write, channel[1], &message, sizeof message) == sizeof message);
    else if (way == BY_SEND)
        CHECK(send(sockets[1], &message, sizeof message, 0) == sizeof message);
    else if (way == BY_SENDMSG)
        CHECK(sendmsg(sockets[1], &header.msg_hdr, 0) == sizeof message);
    else if (way == BY_SENDMMSG)
        CHECK(sendmmsg(sockets[1], &header, 1, 0) == 1);
    else if (way == BY_QUEUE)
        CHECK(mq_send(queue, (char *)&message, sizeof message, 0) == 0);
    else
        CHECK(eventfd_write(events[id], (uintptr_t)message.job) == 0);
}

static void *dequeue(int way, unsigned id)
{
    struct message message;
    eventfd_t value;

    if (way == BY_EVENTFD) {
        CHECK(eventfd_read(events[id], &value) == 0);
        return (void *)value;
    }
    if (way == BY_QUEUE)
        CHECK(mq_receive(queue, (char *)&message, sizeof message, NULL) == sizeof message);
    else
        CHECK(read(way < BY_SEND ? channel[0] : sockets[0], &message, sizeof message) ==
              sizeof message);
    return message.job;
}

/* A peek takes nothing out of the socket. */
NOINLINE static void peek(void)
{
    struct message messages[3 * JOBS];

    CHECK(recv(sockets[0], messages, sizeof messages, MSG_PEEK) > 0);
}

static void open_channels(void)
{
    struct mq_attr sizes = { .mq_maxmsg = JOBS, .mq_msgsize = sizeof(struct message) };
    char name[32];

    CHECK(pipe(channel) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    snprintf(name, sizeof name, "/besom-case-%d", getpid());
    queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, &sizes);
    CHECK(queue >= 0 && mq_unlink(name) == 0);
    for (int i = 0; i < JOBS; i++)
        events[i] = eventfd(0, 0);
}

int main(void)
{
    open_channels();
    for (int way = 0; way < WAYS; way++)
        for (unsigned id = 0; id < JOBS; id++)
            enqueue(way, id);
    peek();
    churn();
    for (int way = 0; way < WAYS; way++)
        for (unsigned id = 0; id < JOBS; id++)
            block_check(dequeue(way, id), id);
    return pass();
}
