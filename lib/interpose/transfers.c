/* Calls that send and receive bytes. They block, and a program may use them to queue pointers for
 * itself. So the pointers in a small message are held from before it is sent until it is received.
 * Any doubt leaves a pointer held: a message that is peeked at, read in pieces or never read. */
#include "interpose/handlers.h"

#include "arch/syscall.h"
#include "interpose/readable.h"
#include "roots/kernel_held.h"

#include <limits.h>
#include <sys/msg.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

/* The data may still be queued, or may not have been copied to the buffer. */
enum { RECEIVE_KEEPS_POINTERS = MSG_PEEK | MSG_TRUNC | MSG_ERRQUEUE };

#define NO_HOLDER HOLDER_COUNT

struct message {
    const struct iovec *pieces;
    size_t count;
};

/* A file is left out: it can be read twice, and is mostly never read, so nothing could be
 * counted. */
static enum holder holder_behind(int descriptor)
{
    struct stat status = { 0 };
    if (raw_syscall(SYS_fstat, descriptor, &status) != 0)
        return NO_HOLDER;
    if (S_ISFIFO(status.st_mode))
        return HOLDER_PIPE;
    if (S_ISSOCK(status.st_mode))
        return HOLDER_SOCKET;
    return status.st_mode & S_IFMT ? NO_HOLDER : HOLDER_SIGNAL_OR_EVENT;
}

/* The part of a piece that lies within `*span`, which counts bytes from the piece's start and is
 * then moved on to count from the next one's. */
static struct range take_piece(const struct iovec *piece, struct range *span)
{
    uintptr_t base = (uintptr_t)piece->iov_base;
    struct range part = { base + size_min(span->start, piece->iov_len),
                          base + size_min(span->end, piece->iov_len) };
    span->start = size_excess(span->start, piece->iov_len);
    span->end = size_excess(span->end, piece->iov_len);
    return part;
}

static bool bytes_have_pointer(const char *start, size_t size)
{
    return size >= sizeof(void *) && memory_is_readable(start, size) &&
           kernel_held_find_pointer(start, start + size);
}

static bool message_has_pointer(struct message message, size_t size)
{
    struct range span = { 0, size };
    for (size_t index = 0; index < message.count && span.end; index++) {
        struct range part = take_piece(&message.pieces[index], &span);
        if (bytes_have_pointer((const char *)part.start, range_size(part)))
            return true;
    }
    return false;
}

static void message_hold(struct message message, enum holder holder)
{
    for (size_t index = 0; index < message.count; index++) {
        const char *start = message.pieces[index].iov_base;
        size_t size = message.pieces[index].iov_len;
        if (memory_is_readable(start, size))
            require_recorded(kernel_held_add_all(holder, start, start + size));
    }
}

static void message_release(struct message message, enum holder holder, struct range span)
{
    for (size_t index = 0; index < message.count && span.end; index++) {
        struct range part = take_piece(&message.pieces[index], &span);
        if (range_size(part) && memory_is_readable((const char *)part.start, range_size(part)))
            kernel_held_remove_all(holder, (const char *)part.start, (const char *)part.end);
    }
}

/* The size of a message that is small enough to search, and otherwise 0. */
static size_t small_size(struct message message)
{
    size_t size = 0;
    for (size_t index = 0; index < message.count && size <= PIPE_BUF; index++)
        size += size_min(message.pieces[index].iov_len, PIPE_BUF + 1);
    return size <= PIPE_BUF ? size : 0;
}

/* These two give an empty message for what the kernel will refuse. */

static struct message message_of_pieces(const struct iovec *pieces, size_t count)
{
    bool valid =
        sandbox_is_open() && count <= IOV_MAX && memory_is_readable(pieces, count * sizeof *pieces);
    return (struct message){ pieces, valid ? count : 0 };
}

static struct message message_of_header(const struct msghdr *header)
{
    if (!memory_is_readable(header, sizeof *header))
        return (struct message){ NULL, 0 };
    return message_of_pieces(header->msg_iov, header->msg_iovlen);
}

static struct message message_of_buffer(const struct iovec *buffer)
{
    return (struct message){ buffer, sandbox_is_open() };
}

static struct iovec buffer_argument(const struct call *call)
{
    return (struct iovec){ call_pointer(call, 1), call_size(call, 2) };
}

static struct message pieces_argument(const struct call *call)
{
    return message_of_pieces(call_pointer(call, 1), (size_t)call_int(call, 2));
}

/* Sending. */

static enum holder before_sending(int descriptor, struct message message)
{
    if (LIKELY(!message_has_pointer(message, small_size(message))))
        return NO_HOLDER;
    enum holder holder = holder_behind(descriptor);
    if (holder != NO_HOLDER)
        message_hold(message, holder);
    return holder;
}

/* Once all is sent, the receiver may have freed the message, so its size is taken beforehand. */
static long send_message(struct call *call, struct message message)
{
    enum holder holder = before_sending(call_int(call, 0), message);
    if (LIKELY(holder == NO_HOLDER))
        return call_blocking(call);
    size_t size = small_size(message);
    long result = call_blocking(call);
    if (result < (long)size)
        message_release(message, holder, (struct range){ result < 0 ? 0 : (size_t)result, size });
    return result;
}

long handle_write(struct call *call)
{
    struct iovec buffer = buffer_argument(call);
    if (LIKELY(buffer.iov_len > PIPE_BUF || !bytes_have_pointer(buffer.iov_base, buffer.iov_len)))
        return call_blocking(call);
    return send_message(call, message_of_buffer(&buffer));
}

long handle_writev(struct call *call)
{
    return send_message(call, pieces_argument(call));
}

long handle_sendmsg(struct call *call)
{
    return send_message(call, message_of_header(call_pointer(call, 1)));
}

long handle_sendmmsg(struct call *call)
{
    const struct mmsghdr *headers = call_pointer(call, 1);
    size_t count = size_min((unsigned)call_int(call, 2), IOV_MAX);
    bool holds = false;
    for (size_t index = 0; index < count; index++)
        holds |= before_sending(call_int(call, 0), message_of_header(&headers[index].msg_hdr)) ==
                 HOLDER_SOCKET;
    int sent = (int)call_blocking(call);
    for (size_t index = sent < 0 ? 0 : (size_t)sent; holds && index < count; index++) {
        struct message message = message_of_header(&headers[index].msg_hdr);
        message_release(message, HOLDER_SOCKET, (struct range){ 0, small_size(message) });
    }
    return sent;
}

/* For calls that send all or nothing, and return 0 for all. */
static long send_whole(struct call *call, enum holder holder, struct iovec buffer)
{
    struct message message = message_of_buffer(&buffer);
    message_hold(message, holder);
    int result = (int)call_blocking(call);
    if (result != 0)
        message_release(message, holder, (struct range){ 0, buffer.iov_len });
    return result;
}

long handle_mq_send(struct call *call)
{
    return send_whole(call, HOLDER_QUEUE, buffer_argument(call));
}

/* A System V message starts with its type, which the size leaves out. */
long handle_msgsnd(struct call *call)
{
    struct iovec buffer = { call_pointer(call, 1), sizeof(long) + call_size(call, 2) };
    return send_whole(call, HOLDER_QUEUE, buffer);
}

static long handle_eventfd_write(struct call *call)
{
    long value = call->arguments[1];
    return send_whole(call, HOLDER_SIGNAL_OR_EVENT, (struct iovec){ &value, sizeof value });
}

/* Receiving. */

static bool any_in_transit(void)
{
    return kernel_held_any_of(1U << HOLDER_PIPE | 1U << HOLDER_SOCKET |
                              1U << HOLDER_SIGNAL_OR_EVENT);
}

static void after_receiving(const struct call *call, struct message message, size_t size)
{
    if (!message_has_pointer(message, size))
        return;
    enum holder holder = holder_behind(call_int(call, 0));
    if (holder != NO_HOLDER)
        message_release(message, holder, (struct range){ 0, size });
}

static long receive_into_buffer(struct call *call, int flags)
{
    long result = call_waiting(call);
    if (UNLIKELY(any_in_transit()) && result > 0 && !(flags & RECEIVE_KEEPS_POINTERS)) {
        struct iovec buffer = buffer_argument(call);
        after_receiving(call, message_of_buffer(&buffer), (size_t)result);
    }
    return result;
}

long handle_read(struct call *call)
{
    return receive_into_buffer(call, 0);
}

long handle_recv(struct call *call)
{
    return receive_into_buffer(call, call_int(call, 3));
}

static long handle_checked_recv(struct call *call)
{
    return receive_into_buffer(call, call_int(call, 4));
}

long handle_readv(struct call *call)
{
    long result = call_waiting(call);
    if (any_in_transit() && result > 0)
        after_receiving(call, pieces_argument(call), (size_t)result);
    return result;
}

long handle_recvmsg(struct call *call)
{
    long result = call_waiting(call);
    if (any_in_transit() && result > 0 && !(call_int(call, 2) & RECEIVE_KEEPS_POINTERS))
        after_receiving(call, message_of_header(call_pointer(call, 1)), (size_t)result);
    return result;
}

long handle_recvmmsg(struct call *call)
{
    const struct mmsghdr *headers = call_pointer(call, 1);
    int received = (int)call_waiting(call);
    if (any_in_transit() && !(call_int(call, 3) & RECEIVE_KEEPS_POINTERS))
        for (int index = 0; index < received; index++)
            after_receiving(call, message_of_header(&headers[index].msg_hdr),
                            headers[index].msg_len);
    return received;
}

long handle_mq_receive(struct call *call)
{
    const char *start = call_pointer(call, 1);
    long size = call_waiting(call);
    if (size > 0)
        kernel_held_remove_all(HOLDER_QUEUE, start, start + size);
    return size;
}

long handle_msgrcv(struct call *call)
{
    const char *start = call_pointer(call, 1);
    long size = call_waiting(call);
    if (size >= 0 && !(call_int(call, 4) & MSG_COPY))
        kernel_held_remove_all(HOLDER_QUEUE, start, start + sizeof(long) + size);
    return size;
}

static long handle_eventfd_read(struct call *call)
{
    const char *start = call_pointer(call, 1);
    int result = (int)call_waiting(call);
    if (result == 0)
        kernel_held_remove_all(HOLDER_SIGNAL_OR_EVENT, start, start + sizeof(uint64_t));
    return result;
}

INTERPOSE_COUNTED(write, 3, handle_write);
INTERPOSE_COUNTED(__write, 3, handle_write);
INTERPOSE_COUNTED(send, 4, handle_write);
INTERPOSE_COUNTED(__send, 4, handle_write);
INTERPOSE(sendto, handle_write);
INTERPOSE_COUNTED(writev, 3, handle_writev);
INTERPOSE(pwritev2, handle_writev);
INTERPOSE(pwritev64v2, handle_writev);
INTERPOSE_COUNTED(sendmsg, 3, handle_sendmsg);
INTERPOSE(sendmmsg, handle_sendmmsg);
INTERPOSE(mq_send, handle_mq_send);
INTERPOSE(mq_timedsend, handle_mq_send);
INTERPOSE(msgsnd, handle_msgsnd);
INTERPOSE(eventfd_write, handle_eventfd_write);

INTERPOSE_COUNTED(read, 3, handle_read);
INTERPOSE_COUNTED(__read, 3, handle_read);
INTERPOSE_COUNTED(__read_chk, 4, handle_read);
INTERPOSE_COUNTED(recv, 4, handle_recv);
INTERPOSE(recvfrom, handle_recv);
INTERPOSE(__recv_chk, handle_checked_recv);
INTERPOSE_SEVEN_ARGUMENTS(__recvfrom_chk, handle_checked_recv);
INTERPOSE_COUNTED(readv, 3, handle_readv);
INTERPOSE(preadv2, handle_readv);
INTERPOSE(preadv64v2, handle_readv);
INTERPOSE_COUNTED(recvmsg, 3, handle_recvmsg);
INTERPOSE(recvmmsg, handle_recvmmsg);
INTERPOSE(mq_receive, handle_mq_receive);
INTERPOSE(mq_timedreceive, handle_mq_receive);
INTERPOSE(msgrcv, handle_msgrcv);
INTERPOSE_COUNTED(eventfd_read, 2, handle_eventfd_read);
