#include "interpose/announce.h"

#include "base/options.h"
#include "glibc/loaded_object.h"
#include "interpose/readable.h"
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
    const char *preload = value_in(environment, "LD_PRELOAD");
    if (!audit || strcmp(audit, options.audit) != 0)
        return "it was started with a cleared environment, or without " OPTIONS_AUDIT_VARIABLE;
    return preload && strstr(preload, "libbesom") ? NULL
                                                  : "it was started without Besom in LD_PRELOAD";
}

/* Describing it takes system calls, for which a filter might kill. */
static struct entry_handle announce(const char *path, char *const *environment, bool replaces)
{
    struct announcement program = { "", NULL, replaces,
                                    sandbox_is_known_to_allow(ABLE_TO_AUDIT_IN_DETAIL) };
    if (program.may_ask) {
        program.path = memory_is_readable(path, 1) ? path : "";
        program.reason = obstacle_in(environment);
    }
    return account_announce(&program);
}

struct entry_handle announce_exec(const char *path, char *const *environment)
{
    return announce(path, environment, true);
}

struct entry_handle announce_spawn(const char *path, char *const *environment)
{
    return announce(path, environment, false);
}

/* Such a program would otherwise pass, as one that never allocates. */
__attribute__((constructor)) static void announce_foreign_malloc(void)
{
    struct loaded_object besom;
    if (!getenv(OPTIONS_AUDIT_VARIABLE) || loaded_object_find_besom_as_malloc(&besom))
        return;
    process_start();
    account_note_foreign_malloc();
}
