#include "leaks/command_pipe.h"

#include "base/options.h"
#include "leaks/spare_descriptors.h"
#include "os/clock.h"
#include "os/descriptor.h"
#include "os/quiet_write.h"
#include "os/readiness.h"
#include "os/sandbox.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

/* A sender may be on a signal's stack, or on the least that a thread can have. */
enum { TEXTS_BYTES = 640, TEXT_BYTES_MOST = 500 };

struct message {
    struct pipe_header header;
    char texts[TEXTS_BYTES];
};

/* Written at start-up and in the child of a fork, when there is one thread. */
static char path[PATH_MAX];
static uint32_t own_id;
static uint64_t own_start;
static const char *blindness;

static _Atomic uint32_t serials; /* only a count, which orders nothing */

/* Changed under the collector's lock. With an `older` of its own it joins no list, and so is not
 * closed in the child of a fork. */
static struct descriptor kept = { .older = &kept };

static void take_path_if_named(const char *option, const char *name)
{
    const char *slash = strrchr(option, '/');
    if (!slash || strcmp(slash + 1, name) != 0)
        return;
    if (options_path_for(option, 0, false, path))
        strrchr(path, '/')[sizeof LEAK_PIPE_NAME] = '\0';
    else
        path[0] = '\0';
}

void command_pipe_init(void)
{
    take_path_if_named(options.snapshot, LEAK_PIPE_NAME);
}

void command_pipe_init_for_profile(void)
{
    take_path_if_named(options.profile, LEAK_PIPE_NAME PROFILE_PIPE_SUFFIX);
}

bool command_pipe_is_usable(void)
{
    return path[0] && sandbox_allows(ABLE_TO_SNAPSHOT);
}

/* Opening must not wait for a command that has gone, but writing must wait for a busy one. */
static long open_by_name(void)
{
    long pipe = raw_syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (pipe >= 0)
        raw_syscall(SYS_fcntl, pipe, F_SETFL, 0);
    return pipe;
}

long command_pipe_open(void)
{
    /* The child of a vfork must not make its parent forget a descriptor that it has closed. */
    struct descriptor copy = kept;
    return descriptor_is_open(&copy) ? copy.number : open_by_name();
}

static void give_back(long pipe)
{
    struct descriptor copy = kept;
    if (pipe >= 0 && !(pipe == copy.number && descriptor_is_open(&copy)))
        raw_syscall(SYS_close, pipe);
}

void command_pipe_keep(void)
{
    if (command_pipe_is_usable() && !descriptor_is_open(&kept))
        descriptor_adopt(&kept, open_by_name());
}

void command_pipe_drop_if_reachable(void)
{
    long pipe = command_pipe_is_usable() && kept.number ? open_by_name() : -1;
    if (pipe < 0)
        return;
    raw_syscall(SYS_close, pipe);
    descriptor_close(&kept);
}

static struct pipe_header header_of(enum pipe_message_type type, uint64_t serial, long subject)
{
    return (
        struct pipe_header){ (uint16_t)type, 0, own_id, own_start, serial, (uint32_t)subject, 0 };
}

static long send_on(long pipe, const struct pipe_header *header)
{
    return pipe < 0 ? pipe : quiet_write((int)pipe, header, sizeof *header + header->size);
}

static long send_now(const struct pipe_header *header)
{
    long pipe = command_pipe_open();
    long error = send_on(pipe, header);
    give_back(pipe);
    return error;
}

static void send_from_copy(void *header)
{
    send_now(header);
}

static void send_message(struct pipe_header *header)
{
    if (command_pipe_is_usable() && send_now(header) == -EMFILE)
        spare_descriptors_call(send_from_copy, header);
}

static void append(struct message *message, const char *text, size_t length)
{
    length = size_min(length, size_excess(TEXTS_BYTES - 1, message->header.size));
    memcpy(message->texts + message->header.size, text, length);
    message->header.size += (uint16_t)length;
}

static void append_text(struct message *message, const char *text)
{
    append(message, text, strnlen(text, TEXT_BYTES_MOST));
    append(message, "", 1);
}

static void send_text(struct pipe_header header, const char *text)
{
    struct message message = { .header = header };
    append_text(&message, text);
    send_message(&message.header);
}

void command_pipe_introduce(uint64_t started)
{
    if (!command_pipe_is_usable() || started == own_start)
        return;
    enum pipe_message_type type = own_start ? PIPE_FORKED : PIPE_STARTED;
    own_id = (uint32_t)raw_syscall(SYS_getpid);
    own_start = started;
    send_text(header_of(type, 0, raw_syscall(SYS_getppid)), program_invocation_name);
    if (blindness)
        command_pipe_admit_blindness(blindness);
}

void command_pipe_admit_blindness(const char *reason)
{
    blindness = reason;
    send_text(header_of(PIPE_BLIND, 0, 0), reason);
}

/* A child that Besom has yet to notice sends in its parent's name, and has a copy of the count. */
uint64_t command_pipe_new_serial(void)
{
    return (uint64_t)raw_syscall(SYS_getpid) << 32 | ++serials;
}

void command_pipe_excuse(const char *reason)
{
    send_text(header_of(PIPE_EXCUSE, 0, 0), reason);
}

/* The command looks at the file, to say why Besom did not start in it. */
static void append_path(struct message *message, const char *program)
{
    long length = program[0] != '/' && strchr(program, '/')
                      ? raw_syscall(SYS_getcwd, message->texts, TEXT_BYTES_MOST / 2)
                      : 0;
    if (length > 0) {
        message->texts[length - 1] = '/';
        message->header.size = (uint16_t)length;
        program += strncmp(program, "./", 2) == 0 ? 2 : 0;
    }
    append_text(message, program);
}

static uint64_t announce(enum pipe_message_type type, long subject, const char *program,
                         const char *obstacle)
{
    struct message message = { .header = header_of(type, command_pipe_new_serial(), subject) };
    append_path(&message, program);
    append_text(&message, obstacle ? obstacle : "");
    send_message(&message.header);
    return message.header.serial;
}

uint64_t command_pipe_announce_exec(const char *program, const char *obstacle)
{
    long caller = raw_syscall(SYS_getpid);
    bool is_own = caller == own_id && process_is_ready();
    return announce(is_own ? PIPE_REPLACING : PIPE_SPAWNING, caller, program, obstacle);
}

uint64_t command_pipe_announce_spawn(const char *program, const char *obstacle)
{
    return announce(PIPE_SPAWNING, 0, program, obstacle);
}

void command_pipe_note_spawned(uint64_t serial, pid_t child)
{
    struct pipe_header header = header_of(PIPE_SPAWNED, serial, child);
    send_message(&header);
}

void command_pipe_retract(uint64_t serial)
{
    struct pipe_header header = header_of(PIPE_RETRACTED, serial, 0);
    send_message(&header);
}

long command_pipe_send_part(int pipe, uint64_t serial, const void *bytes, size_t size)
{
    struct {
        struct pipe_header header;
        char body[PIPE_BODY_BYTES_MOST];
    } part = { .header = header_of(PIPE_SNAPSHOT_PART, serial, 0) };
    long error = 0;
    for (size_t done = 0; done < size && !error; done += part.header.size) {
        part.header.size = (uint16_t)size_min(size - done, sizeof part.body);
        memcpy(part.body, (const char *)bytes + done, part.header.size);
        error = send_on(pipe, &part.header);
    }
    return error;
}

void command_pipe_end_snapshot(int pipe, uint64_t serial, enum pipe_message_type type)
{
    struct pipe_header header = header_of(type, serial, 0);
    send_on(pipe, &header);
    give_back(pipe);
}

int command_pipe_await_answer(uint64_t serial)
{
    struct pipe_header check = header_of(PIPE_CHECK_END, serial, 0);
    char link[PATH_MAX];
    char answer[8] = "";
    struct pollfd pipe = { .fd = pipe_answer_path(link, path, &check) ? (int)open_by_name() : -1 };
    while (pipe.fd >= 0 && !pipe.revents &&
           raw_syscall(SYS_readlinkat, AT_FDCWD, link, answer, sizeof answer - 1) == -ENOENT &&
           sandbox_allows(ABLE_TO_WAIT_AND_DISCARD))
        raw_syscall(SYS_ppoll, &pipe, 1, &(struct timespec){ .tv_nsec = MILLISECOND }, NULL);
    raw_syscall(SYS_close, pipe.fd);
    return answer[0] ? (int)strtol(answer, NULL, 10) : -1;
}
