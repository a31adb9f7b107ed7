/* Calls that start a program. An audit or a leak hunt hears of each, so that it misses one in which
 * Besom never starts. */
#include "interpose/handlers.h"

#include "audit/life.h"
#include "interpose/announce.h"
#include "process/hooks.h"

#include <paths.h>
#include <stdarg.h>
#include <unistd.h>

static long exec_alone(const struct word_call *call)
{
    bool is_noted = process_before_leaving();
    long result = safe_region_exec(call);
    process_after_staying(is_noted);
    return result;
}

static long replace_image(const struct word_call *call, const char *path, char *const *environment)
{
    if (!announcements_are_wanted())
        return exec_alone(call);
    audited_finish();
    struct announced announced = announce_exec(path, environment);
    long result = exec_alone(call);
    announce_retraction(announced);
    audited_continue();
    return result;
}

static long handle_execv(struct call *call)
{
    return replace_image(&call->real, call_pointer(call, 0), environ);
}

long handle_execve(struct call *call)
{
    return replace_image(&call->real, call_pointer(call, 0), call_pointer(call, 2));
}

long handle_execveat(struct call *call)
{
    return replace_image(&call->real, call_pointer(call, 1), call_pointer(call, 3));
}

static long handle_fexecve(struct call *call)
{
    return replace_image(&call->real, "", call_pointer(call, 2));
}

INTERPOSE(execv, handle_execv);
INTERPOSE(execvp, handle_execv);
INTERPOSE(execve, handle_execve);
INTERPOSE(execvpe, handle_execve);
INTERPOSE(execveat, handle_execveat);
INTERPOSE(fexecve, handle_fexecve);

static size_t count_listed(const char *first, va_list rest)
{
    va_list copy;
    size_t count = 0;
    va_copy(copy, rest);
    for (const char *word = first; word; word = va_arg(copy, const char *))
        count++;
    va_end(copy);
    return count;
}

/* Passes a list of arguments on to the function that takes them as an array. */
static int exec_listed(word_function *array_form, bool has_environment, const char *path,
                       const char *first, va_list rest)
{
    size_t count = count_listed(first, rest);
    const char *words[count + 1];
    words[0] = first;
    for (size_t index = 1; index <= count; index++)
        words[index] = va_arg(rest, const char *);
    char **environment = has_environment ? va_arg(rest, char **) : environ;
    struct word_call call = { array_form, { (long)path, (long)words, (long)environment } };
    return (int)replace_image(&call, path, environment);
}

#define INTERPOSE_LIST_FORM(function, array_form, has_environment)                                 \
    static int wrapper_##function(const char *path, const char *first, ...)                        \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_listed(interposer_next(&interposer_##array_form), has_environment, path, \
                                 first, rest);                                                     \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }                                                                                              \
    INTERPOSER(function);                                                                          \
    EXPORT __typeof__(function)(function) __attribute__((weak, alias("wrapper_" #function)))

INTERPOSE_LIST_FORM(execl, execv, false);
INTERPOSE_LIST_FORM(execle, execve, true);
INTERPOSE_LIST_FORM(execlp, execvp, false);

/* The rest start their child by calls inside libc, which no wrapper sees. */
static long handle_spawn(struct call *call)
{
    if (!announcements_are_wanted())
        return call_directly(call);
    process_before_task();
    struct announced announced = announce_spawn(call_pointer(call, 1), call_pointer(call, 5));
    pid_t own_copy;
    pid_t *child = call_pointer(call, 0) ? call_pointer(call, 0) : &own_copy;
    struct word_call real = call->real;
    real.words[0] = (long)child;
    long error = word_call_make(&real);
    if ((int)error)
        announce_retraction(announced);
    else
        announce_child(announced, *child);
    return error;
}

static long start_shell(struct call *call, bool (*has_failed)(long result))
{
    if (!announcements_are_wanted())
        return call_directly(call);
    process_before_task();
    struct announced announced = announce_spawn(_PATH_BSHELL, environ);
    long result = call_directly(call);
    if (has_failed(result))
        announce_retraction(announced);
    return result;
}

/* A status of 127 may mean that too, or that a shell which did start found no such command. */
static bool system_has_failed(long status)
{
    return (int)status == -1;
}

static bool popen_has_failed(long stream)
{
    return !stream;
}

static long handle_system(struct call *call)
{
    return start_shell(call, system_has_failed);
}

static long handle_popen(struct call *call)
{
    return start_shell(call, popen_has_failed);
}

INTERPOSE(posix_spawn, handle_spawn);
INTERPOSE(posix_spawnp, handle_spawn);
INTERPOSE_COUNTED(system, 1, handle_system);
INTERPOSE_COUNTED(popen, 2, handle_popen);
