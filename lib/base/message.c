#include "base/message.h"

#include "arch/syscall.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LINE_BYTES = 512 };

static void write_plainly(const char *line, size_t length, bool is_last)
{
    (void)is_last;
    raw_syscall(SYS_write, STDERR_FILENO, line, length);
}

void (*message_writer)(const char *line, size_t length, bool is_last) = write_plainly;

__attribute__((format(printf, 1, 0))) static void write_line(const char *format, va_list arguments,
                                                             bool is_last)
{
    int saved_errno = errno;
    char line[LINE_BYTES] = "besom: ";
    size_t length = strlen(line);
    (void)vsnprintf(line + length, sizeof line - length - 1, format, arguments);
    length = strlen(line);
    line[length++] = '\n';
    message_writer(line, length, is_last);
    errno = saved_errno;
}

void message_print(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(format, arguments, false);
    va_end(arguments);
}

void message_abort(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(format, arguments, true);
    va_end(arguments);
    abort();
}
