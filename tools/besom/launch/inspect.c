#include "launch/inspect.h"

#include "launch/executable.h"
#include "support/support.h"
#include "support/text.h"

#include <limits.h>
#include <paths.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The kernel's limits on scripts. */
enum { MOST_INTERPRETERS = 5, SCRIPT_LINE_BYTES = 256 };

struct obstacle {
    const char *reason; /* NULL if there is none */
    bool harmful;       /* to load the library all the same */
};

static bool is_runnable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static bool search_path(const char *name, char path[PATH_MAX])
{
    if (strchr(name, '/'))
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_runnable(path);
    const char *list = getenv("PATH");
    for (char *rest = strdupa(list ? list : _PATH_DEFPATH); rest;) {
        const char *directory = strsep(&rest, ":");
        int length = snprintf(path, PATH_MAX, "%s/%s", *directory ? directory : ".", name);
        if (length < PATH_MAX && is_runnable(path))
            return true;
    }
    return false;
}

/* If the file is a script, replaces its path with that of the interpreter, seeing through env. */
static bool follow_interpreter(char path[PATH_MAX])
{
    char line[SCRIPT_LINE_BYTES];
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool is_script = fgets(line, sizeof line, file) && starts_with(line, "#!");
    fclose(file);
    const char *word = is_script ? strtok(line + 2, " \t\n") : NULL;
    if (word && strcmp(basename(word), "env") == 0) {
        do
            word = strtok(NULL, " \t\n");
        while (word && (word[0] == '-' || strchr(word, '=')));
    }
    char interpreter[PATH_MAX];
    if (!word || !search_path(word, interpreter))
        return false;
    memcpy(path, interpreter, PATH_MAX);
    return true;
}

/* The loader ignores LD_PRELOAD in a process that gained privileges when it started. */
static const char *privilege_gained(const char *path)
{
    struct stat status;
    struct statvfs mount;
    if (stat(path, &status) != 0 || statvfs(path, &mount) != 0 || mount.f_flag & ST_NOSUID)
        return NULL;
    bool may_change_identity = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
    if (may_change_identity && status.st_mode & S_ISUID && status.st_uid != getuid())
        return "is setuid, so the loader ignores LD_PRELOAD";
    if (may_change_identity && status.st_mode & S_ISGID && status.st_mode & S_IXGRP &&
        status.st_gid != getgid())
        return "is setgid, so the loader ignores LD_PRELOAD";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "has file capabilities, so the loader ignores LD_PRELOAD";
    return NULL;
}

/* A static or privileged program never loads the library, but its children may. */
static struct obstacle find_obstacle(const char *path, const struct executable *executable)
{
    if (executable->other_architecture)
        return (struct obstacle){ "is built for another architecture", true };
    if (executable->other_libc)
        return (struct obstacle){ "uses a C library other than glibc", true };
    if (executable->is_static)
        return (struct obstacle){ "is statically linked", false };
    if (executable->has_sanitizer)
        return (struct obstacle){ "uses a sanitizer that has its own malloc", true };
    if (executable->defines_malloc)
        return (struct obstacle){ "has its own malloc", true };
    return (struct obstacle){ privilege_gained(path), false };
}

/* Returns how many it followed. */
static int follow_interpreters(char path[PATH_MAX])
{
    int depth = 0;
    while (depth < MOST_INTERPRETERS && follow_interpreter(path))
        depth++;
    return depth;
}

bool inspect_resolve(const char *name, char path[PATH_MAX])
{
    if (!search_path(name, path))
        return false;
    follow_interpreters(path);
    struct executable executable = executable_describe(path);
    return !find_obstacle(path, &executable).reason;
}

static char *subject_of(const char *path, int interpreters)
{
    return interpreters ? text_format("its interpreter %s", path) : text_format("it");
}

char *inspect_obstacle(const char *name)
{
    char path[PATH_MAX];
    if (!search_path(name, path))
        return NULL;
    char *subject = subject_of(path, follow_interpreters(path));
    struct executable executable = executable_describe(path);
    const char *reason = find_obstacle(path, &executable).reason;
    char *sentence = reason ? text_format("%s %s", subject, reason) : NULL;
    free(subject);
    return sentence;
}

bool inspect_program(const char *name)
{
    char path[PATH_MAX];
    if (!search_path(name, path))
        return true;
    int depth = follow_interpreters(path);
    struct executable executable = executable_describe(path);
    if (executable.contains_besom)
        return false;

    struct obstacle obstacle = find_obstacle(path, &executable);
    char *subject = subject_of(path, depth);
    if (obstacle.reason)
        text_warn("cannot take effect in %s: %s %s", name, subject, obstacle.reason);
    else if (executable.other_allocator)
        text_warn("only part of %s's memory is collected: %s also allocates from %s", name, subject,
                  executable.other_allocator);
    free(subject);
    return !obstacle.harmful;
}
