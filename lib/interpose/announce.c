#include "interpose/announce.h"

#include "base/options.h"
#include "glibc/loaded_object.h"
#include "interpose/readable.h"
#include "leaks/command_pipe.h"
#include "leaks/final_snapshot.h"
#include "os/sandbox.h"
#include "process/process.h"

#include <stdlib.h>
#include <string.h>

/* NULL if it is not set, or the kernel would refuse the environment. */
static const char *value_in(char *const *environment, const char *name)
{
    size_t length = strlen(name);
    for (char *const *entry = environment;
         memory_is_readable(entry, sizeof *entry) && memory_is_readable(*entry, 1); entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

static const char *obstacle_in(char *const *environment)
{
    const char *audit = value_in(environment, OPTIONS_AUDIT_VARIABLE);
    const char *settings = value_in(environment, OPTIONS_VARIABLE);
    const char *preload = value_in(environment, "LD_PRELOAD");
    if (ledger && (!audit || strcmp(audit, options.audit) != 0))
        return "it was started with a cleared environment, or without " OPTIONS_AUDIT_VARIABLE;
    if (!ledger && (!settings || !strstr(settings, LEAK_PIPE_NAME)))
        return "it was started with a cleared environment, or with other " OPTIONS_VARIABLE;
    return preload && strstr(preload, "libbesom") ? NULL
                                                  : "it was started without Besom in LD_PRELOAD";
}

bool announcements_are_wanted(void)
{
    return ledger || command_pipe_is_usable();
}

static const char *readable_path(const char *path)
{
    return memory_is_readable(path, 1) ? path : "";
}

/* Describing it takes system calls, for which a filter might kill. */
static struct announced tell_audit(const char *path, char *const *environment, bool replaces)
{
    struct announcement program = { "", NULL, replaces,
                                    sandbox_is_known_to_allow(ABLE_TO_AUDIT_IN_DETAIL) };
    if (program.may_ask) {
        program.path = readable_path(path);
        program.reason = obstacle_in(environment);
    }
    return (struct announced){ .entry = account_announce(&program) };
}

struct announced announce_exec(const char *path, char *const *environment)
{
    if (ledger)
        return tell_audit(path, environment, true);
    final_snapshot_forgo();
    return (struct announced){ .serial = command_pipe_announce_exec(readable_path(path),
                                                                    obstacle_in(environment)) };
}

struct announced announce_spawn(const char *path, char *const *environment)
{
    if (ledger)
        return tell_audit(path, environment, false);
    return (struct announced){ .serial = command_pipe_announce_spawn(readable_path(path),
                                                                     obstacle_in(environment)) };
}

void announce_child(struct announced announced, pid_t child)
{
    if (announced.serial)
        command_pipe_note_spawned(announced.serial, child);
    else
        ledger_set_process(announced.entry, child);
}

void announce_retraction(struct announced announced)
{
    if (announced.serial)
        command_pipe_retract(announced.serial);
    else
        account_retract(announced.entry);
}

/* Such a program would otherwise pass, as one that never allocates. */
__attribute__((constructor)) static void announce_foreign_malloc(void)
{
    struct loaded_object besom;
    const char *settings = getenv(OPTIONS_VARIABLE);
    bool is_hunted = settings && strstr(settings, LEAK_PIPE_NAME);
    if (!(is_hunted || getenv(OPTIONS_AUDIT_VARIABLE)) ||
        loaded_object_find_besom_as_malloc(&besom))
        return;
    process_start();
    if (ledger)
        account_note_foreign_malloc();
    final_snapshot_promise();
    command_pipe_admit_blindness("it has its own malloc");
}
