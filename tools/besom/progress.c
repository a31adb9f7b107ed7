#include "progress.h"

#include "base/compiler.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { QUIET_MS = 500, TERMINAL_REST_MS = 50, FILE_REST_MS = 1000 };

static uint64_t next_ms; /* when a step may next be shown; 0 before the first step */
static bool is_on_terminal;

static uint64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

void progress_step(const char *format, ...)
{
    if (!next_ms)
        next_ms = now_ms() + QUIET_MS;
    if (now_ms() < next_ms)
        return;
    fflush(stdout);
    is_on_terminal = isatty(STDERR_FILENO);
    next_ms = now_ms() + (is_on_terminal ? TERMINAL_REST_MS : FILE_REST_MS);
    fputs(is_on_terminal ? "\r\033[Kbesom: " : "besom: ", stderr);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputs(is_on_terminal ? "..." : "...\n", stderr);
}

void progress_end(void)
{
    if (is_on_terminal)
        fputs("\r\033[K", stderr);
    is_on_terminal = false;
}
