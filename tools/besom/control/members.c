#include "control/members.h"

#include "base/control_format.h"
#include "snapshot/processes.h"
#include "support/support.h"
#include "support/text.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { SILENCE_SECONDS_MOST = 10, ANSWER_BYTES_MOST = 65536 };

/* A process needs a moment before it listens, and stops for one whenever it changes its user. */
enum { ATTEMPTS = 50, ATTEMPT_MS = 20, GRACE_ATTEMPTS = 3 };

static char *name_of(pid_t process)
{
    char *name = process_read(process, "comm");
    if (*name)
        name[strlen(name) - 1] = '\0';
    return name;
}

static bool has_listener_thread(pid_t process)
{
    char *path = text_format("/proc/%d/task", process);
    DIR *threads = opendir(path);
    bool has_one = false;
    for (struct dirent *entry; threads && !has_one && (entry = readdir(threads));) {
        char *name = name_of((pid_t)strtol(entry->d_name, NULL, 10));
        has_one = strcmp(name, LISTENER_NAME) == 0;
        free(name);
    }
    if (threads)
        closedir(threads);
    free(path);
    return has_one;
}

/* Returns 0 or an error number. A refusal may come before the request has been read. */
static int exchange(pid_t process, const char *request, json_t **answer)
{
    int connection = process_connect(process, control_address, SILENCE_SECONDS_MOST);
    if (connection < 0)
        return -connection;
    static char text[ANSWER_BYTES_MOST];
    char *line = text_format("%s\n", request);
    send(connection, line, strlen(line), MSG_NOSIGNAL);
    free(line);
    size_t length = 0;
    ssize_t size;
    while ((size = read(connection, text + length, sizeof text - length)) > 0)
        length += (size_t)size;
    int error = size < 0 && errno == EAGAIN ? ETIMEDOUT : length ? EPROTO : ECONNREFUSED;
    close(connection);
    *answer = json_loadb(text, length, 0, NULL);
    return json_is_object(*answer) ? 0 : error;
}

static char *explain(struct member *member, int error)
{
    member->is_outsider = !process_is_running(member->id);
    if (member->is_outsider)
        return text_format("it has ended");
    if (error == ECONNREFUSED && has_listener_thread(member->id))
        return text_format("it answers only `besom snapshot`, as the first release of Besom does");
    member->is_outsider = error == ECONNREFUSED;
    switch (error) {
    case ECONNREFUSED:
        return text_format("it does not listen");
    case EINPROGRESS:
        return text_format("it is stopped, so it cannot answer; continue it first");
    case ETIMEDOUT:
        return text_format("it gave no answer in %d s", SILENCE_SECONDS_MOST);
    case EPERM:
        return text_format("another process answers at its address");
    case ENETUNREACH:
        return text_format("it " OUT_OF_REACH);
    case EPROTO:
        return text_format("its answer is garbled");
    default:
        return text_format("it cannot be reached: %s", strerror(error));
    }
}

/* It may have executed a program since it was found. */
static void rename_member(struct member *member)
{
    char *name = name_of(member->id);
    if (*name) {
        free(member->name);
        member->name = name;
    } else {
        free(name);
    }
}

static bool ask(struct member *member, const char *request, int attempts)
{
    json_t *answer = NULL;
    int error = ECONNREFUSED;
    for (int attempt = 0; error == ECONNREFUSED && attempt < attempts; attempt++) {
        sleep_ms(attempt ? ATTEMPT_MS : 0);
        error =
            process_is_stopped(member->id) ? EINPROGRESS : exchange(member->id, request, &answer);
    }
    const char *refusal = json_string_value(json_object_get(answer, "refusal"));
    if (!error && !refusal && !json_is_object(json_object_get(answer, "statistics")))
        error = EPROTO;
    json_decref(member->answer);
    free(member->failure);
    member->is_outsider = false;
    member->may_yet_listen = error == ECONNREFUSED;
    if (!error)
        rename_member(member);
    member->failure = error     ? explain(member, error)
                      : refusal ? text_format("it refuses: %s", refusal)
                                : NULL;
    member->answer = member->failure ? NULL : json_incref(answer);
    json_decref(answer);
    return member->answer;
}

bool member_ask(struct member *member, const char *request)
{
    return ask(member, request, ATTEMPTS);
}

/* Besom's own copies of a process are no part of the program, and nor is this command. */
static void add_member(struct members *members, pid_t process)
{
    struct member member = { .id = process, .name = name_of(process) };
    if (members->count &&
        (process == getpid() || strcmp(member.name, LISTENER_NAME) == 0 ||
         strcmp(member.name, DEPUTY_NAME) == 0 || strcmp(member.name, TWIN_NAME) == 0))
        free(member.name);
    else
        ARRAY_APPEND(members, member);
}

/* Those that do not listen are asked again together, so that a hundred take no longer than one. */
static size_t ask_all(struct members members)
{
    size_t answered = 0, refused = members.count;
    for (int attempt = 0; refused && attempt < GRACE_ATTEMPTS; attempt++) {
        sleep_ms(attempt ? ATTEMPT_MS : 0);
        refused = 0;
        for (struct member *member = members.items; member < members.items + members.count;
             member++) {
            if (attempt && !member->may_yet_listen)
                continue;
            answered += ask(member, CONTROL_STATUS, 1);
            refused += member->may_yet_listen;
        }
    }
    return answered;
}

static struct members find(pid_t process, bool is_alone)
{
    struct members members = { 0 };
    add_member(&members, process);
    struct processes descendants =
        is_alone ? (struct processes){ 0 } : process_descendants(process);
    for (size_t index = 0; index < descendants.count; index++)
        add_member(&members, descendants.items[index]);
    free(descendants.items);
    return members;
}

struct members members_survey(pid_t named, bool is_alone, bool is_watching)
{
    for (int attempt = GRACE_ATTEMPTS;; attempt += GRACE_ATTEMPTS) {
        pid_t process = process_behind_command(named);
        if (!process_is_running(process) && is_watching)
            return (struct members){ 0 };
        if (!process_is_running(process))
            FAIL("there is no process %d", process);
        struct members members = find(process, is_alone);
        if (ask_all(members) || is_watching)
            return members;
        if (!members.items[0].is_outsider &&
            (!members.items[0].may_yet_listen || attempt >= ATTEMPTS))
            FAIL("process %d: %s", process, text_escape(members.items[0].failure));
        if (attempt >= ATTEMPTS)
            FAIL("process %d does not listen; start it with `besom run --listen -- PROGRAM`, or "
                 "with listen=on in BESOM_OPTIONS",
                 process);
        members_free(members);
    }
}

void members_free(struct members members)
{
    for (size_t index = 0; index < members.count; index++) {
        json_decref(members.items[index].answer);
        free(members.items[index].failure);
        free(members.items[index].name);
    }
    free(members.items);
}

json_t *member_statistics(const struct member *member)
{
    return json_object_get(member->answer, "statistics");
}

uint64_t member_number(const struct member *member, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(member_statistics(member), key));
}

bool member_switch(const struct member *member, const char *key)
{
    return json_is_true(json_object_get(member_statistics(member), key));
}

const char *member_text(const struct member *member, const char *key)
{
    return json_string_value(json_object_get(member_statistics(member), key));
}
