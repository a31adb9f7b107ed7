/* Besom finds every thread, stack and library by itself, and handles every fork. So the wrappers
 * pass their calls on. */
#include "libgc/layer.h"
#include "world/stop_signal.h"

#include <dlfcn.h>

int GC_pthread_cancel(pthread_t thread)
{
    return pthread_cancel(thread);
}

void GC_pthread_exit(void *result)
{
    pthread_exit(result);
}

/* glibc lets no program block the signal that stops threads. */
int GC_pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return pthread_sigmask(how, set, old);
}

int GC_get_suspend_signal(void)
{
    return STOP_SIGNAL;
}

/* Threads resume without one. */
int GC_get_thr_restart_signal(void)
{
    return -1;
}

/* These two steer libgc away from signals that the program uses, and Besom takes none. */
void GC_set_suspend_signal(int number)
{
    (void)number;
}

void GC_set_thr_restart_signal(int number)
{
    (void)number;
}

void *GC_dlopen(const char *path, int flags)
{
    return dlopen(path, flags);
}

/* Registration is always allowed. */
void GC_allow_register_threads(void)
{
}

/* Every stack is a root, and a pause finds which one a thread is on. */
void GC_register_altstack(void *stack, size_t stack_size, void *alternate, size_t alternate_size)
{
    (void)stack, (void)stack_size, (void)alternate, (void)alternate_size;
}

int GC_get_stack_base(struct stack_base *base)
{
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return STATUS_UNKNOWN;
    void *start = NULL;
    size_t size = 0;
    pthread_attr_getstack(&attributes, &start, &size);
    pthread_attr_destroy(&attributes);
    base->top = (char *)start + size;
    return STATUS_SUCCESS;
}

void *GC_call_with_stack_base(void *(*function)(struct stack_base *base, void *data), void *data)
{
    struct stack_base base = { __builtin_frame_address(0) };
    return function(&base, data);
}

/* The thread is stopped like any other: it could unmap a root that a pause is reading. */
void *GC_do_blocking(callback *function, void *data)
{
    return function(data);
}

void *GC_call_with_gc_active(callback *function, void *data)
{
    return function(data);
}

void GC_set_handle_fork(int mode)
{
    (void)mode;
}

/* libgc's do nothing either when it handles forks itself. */
void GC_atfork_prepare(void)
{
}

void GC_atfork_parent(void)
{
}

void GC_atfork_child(void)
{
}
