#include "arch/syscall.h"
#include "base/message.h"
#include "libgc/layer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { TEXT_BYTES = 1024 };

static int log_descriptor = STDERR_FILENO;

/* Not through a stream, since a pause may be calling. */
__attribute__((format(printf, 2, 0))) static void print(int descriptor, const char *format,
                                                        va_list arguments)
{
    char text[TEXT_BYTES];
    int saved_errno = errno;
    int length = vsnprintf(text, sizeof text, format, arguments);
    size_t size = length < 0 ? 0 : size_min((size_t)length, sizeof text - 1);
    for (size_t done = 0; done < size;) {
        ssize_t written = raw_syscall(SYS_write, descriptor, text + done, size - done);
        if (written <= 0 && written != -EINTR)
            break;
        done += written > 0 ? (size_t)written : 0;
    }
    errno = saved_errno;
}

#define DEFINE_PRINTER(name, descriptor)      \
    void name(const char *format, ...)        \
    {                                         \
        va_list arguments;                    \
        va_start(arguments, format);          \
        print(descriptor, format, arguments); \
        va_end(arguments);                    \
    }

DEFINE_PRINTER(GC_printf, STDOUT_FILENO)
DEFINE_PRINTER(GC_err_printf, STDERR_FILENO)
DEFINE_PRINTER(GC_log_printf, LOAD_RELAXED(log_descriptor))

void GC_set_log_fd(int descriptor)
{
    STORE_RELAXED(log_descriptor, descriptor);
}

static void print_last_words(const char *message)
{
    if (message)
        message_print("%s", message);
}

abort_hook *GC_on_abort = print_last_words;

void GC_set_abort_func(abort_hook *value)
{
    STORE_RELAXED(GC_on_abort, value);
}

abort_hook *GC_get_abort_func(void)
{
    return LOAD_RELAXED(GC_on_abort);
}

void abort_program(const char *format, ...)
{
    char text[TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    GC_get_abort_func()(text);
    abort();
}

static void print_warning(char *format, uintptr_t argument)
{
    dprintf(STDERR_FILENO, format, argument);
}

static warning_hook *_Atomic current_hook = print_warning; /* any thread may replace it */

void warn_program(const char *format, uintptr_t argument)
{
    GC_get_warn_proc()((char *)format, argument);
}

void GC_set_warn_proc(warning_hook *hook)
{
    current_hook = hook ? hook : print_warning;
}

warning_hook *GC_get_warn_proc(void)
{
    return current_hook;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it must have the hook's type */
void GC_ignore_warn_proc(char *format, uintptr_t argument)
{
    (void)format, (void)argument;
}

void GC_abort_on_oom(void)
{
    message_print("the program has run out of memory");
    GC_get_abort_func()(NULL);
    exit(EXIT_FAILURE);
}
