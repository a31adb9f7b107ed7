/* Calls that start a program, or a task that shares the caller's memory. */
#include "libc/handlers.h"

#include "os/region.h"
#include "roots/dead_stack.h"
#include "roots/thread_state.h"
#include "runtime/hooks.h"
#include "runtime/process.h"

#include <sched.h>
#include <stdarg.h>
#include <unistd.h>

long handle_exec(struct call *call)
{
    return safe_region_exec(&call->real);
}

INTERPOSE(execv, handle_exec);
INTERPOSE(execve, handle_exec);
INTERPOSE(execvp, handle_exec);
INTERPOSE(execvpe, handle_exec);
INTERPOSE(execveat, handle_exec);
INTERPOSE(fexecve, handle_exec);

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
    char **environment = has_environment ? va_arg(rest, char **) : NULL;
    struct word_call call = { array_form, { (long)path, (long)words, (long)environment } };
    return (int)safe_region_exec(&call);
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

/* The parent of a vfork child cannot answer a signal until the child is gone, so no pause overlaps
 * that child. Nothing holds back any other process that shares the memory. */
void prepare_for_clone(uint64_t flags)
{
    if (!(flags & CLONE_VM))
        return;
    /* Otherwise the child might start Besom, and record its own process id. */
    process_start();
    if (!(flags & (CLONE_THREAD | CLONE_VFORK)))
        runtime_forbid_collection("another process shares this one's memory");
    if (flags & CLONE_THREAD)
        dead_stacks_distrust();
    if (!(flags & CLONE_SETTLS))
        thread_state_share();
}

static word_function *before_vfork(struct interposer *interposer, const long *arguments)
{
    (void)arguments;
    prepare_for_clone(CLONE_VM | CLONE_VFORK);
    return interposer_next(interposer);
}

static word_function *before_clone(struct interposer *interposer, const long *arguments)
{
    /* Marker threads are cloned through here too. */
    if (!range_contains(region_committed(REGION_STACKS), (uintptr_t)arguments[1]))
        prepare_for_clone((unsigned)arguments[2]);
    return interposer_next(interposer);
}

INTERPOSE_BY_JUMP(vfork, before_vfork);
INTERPOSE_BY_JUMP(__vfork, before_vfork);
INTERPOSE_BY_JUMP(clone, before_clone);
INTERPOSE_BY_JUMP(__clone, before_clone);
