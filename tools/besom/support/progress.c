#include "support/progress.h"

#include "base/compiler.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

struct manner {
    clockid_t clock;
    uint64_t quiet_ms, rest_ms; /* before the first step that is shown, and between two */
    const char *before, *after;
};

static const struct manner on_terminal = { CLOCK_MONOTONIC, 500, 50, "\r\033[K", "" };

/* By the work done, so that a busy machine does not change what a short run logs. */
static const struct manner in_log = { CLOCK_PROCESS_CPUTIME_ID, 1500, 1000, "", "\n" };

static const struct manner *manner; /* NULL before the first step */
static uint64_t next_ms;            /* when a step may next be shown */
static bool is_showing;

static uint64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(manner->clock, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

void progress_step(const char *format, ...)
{
    if (!manner) {
        manner = isatty(STDERR_FILENO) ? &on_terminal : &in_log;
        next_ms = now_ms() + manner->quiet_ms;
    }
    if (now_ms() < next_ms)
        return;
    next_ms = now_ms() + manner->rest_ms;
    is_showing = true;
    fflush(stdout);
    fprintf(stderr, "%sbesom: ", manner->before);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fprintf(stderr, "...%s", manner->after);
}

void progress_end(void)
{
    if (is_showing)
        fputs(manner->before, stderr);
    is_showing = false;
}
