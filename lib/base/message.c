#include "base/message.h"

#include "arch/syscall.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LINE_BYTES = 512 };

__attribute__((format(printf, 1, 0))) static void write_line(const char *format, va_list arguments)
{
    int saved_errno = errno;
    char line[LINE_BYTES] = "besom: ";
    size_t length = strlen(line);
    (void)vsnprintf(line + length, sizeof line - length - 1, format, arguments);
    length = strlen(line);
    line[length++] = '\n';
    raw_syscall(SYS_write, STDERR_FILENO, line, length);
    errno = saved_errno;
}

void message_print(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(format, arguments);
    va_end(arguments);
}

void message_abort(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(format, arguments);
    va_end(arguments);
    abort();
}
