#include "report/log.h"

#include "arch/syscall.h"
#include "base/message.h"
#include "base/options.h"
#include "collect/pacer.h"
#include "collect/schedule.h"
#include "collect/turn.h"
#include "os/region.h"
#include "report/condition.h"
#include "report/output.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { LINE_BYTES = 440, PROGRAM_NAME_BYTES = 64 };

static struct output output = { .file.outlasts_fork = true };
static bool is_pending; /* in a child that has not opened its own file yet */
static struct condition logged;

struct words {
    char text[32];
};

/* gmtime takes a lock and may allocate. Years start in March here, so leap days come last. */
static struct words date_now(void)
{
    long seconds = time(NULL);
    long days = seconds / 86400 + 719468;
    long year = (400 * days + 591) / 146097;
    long day = days - (365 * year + year / 4 - year / 100 + year / 400);
    if (day < 0) {
        year--;
        day = days - (365 * year + year / 4 - year / 100 + year / 400);
    }
    long month = (5 * day + 2) / 153;
    unsigned short calendar_year = (unsigned short)(year + month / 10);
    unsigned char calendar_month = (unsigned char)((month + 2) % 12 + 1);
    unsigned char of_month = (unsigned char)(day - (153 * month + 2) / 5 + 1);
    struct words words;
    unsigned of_day = (unsigned)(seconds % 86400);
    (void)snprintf(words.text, sizeof words.text, "%04hu-%02hhu-%02hhuT%02u:%02u:%02uZ",
                   calendar_year, calendar_month, of_month, of_day / 3600, of_day / 60 % 60,
                   of_day % 60);
    return words;
}

static struct words size_words(size_t bytes)
{
    struct words words = { "off" };
    if (bytes != SIZE_MAX)
        (void)snprintf(words.text, sizeof words.text, bytes < MIB ? "%zuK" : "%zuM",
                       bytes / (bytes < MIB ? KIB : MIB));
    return words;
}

static bool goes_to_standard_error(void)
{
    return strcmp(options.log, OPTIONS_STANDARD_ERROR) == 0;
}

/* In one write, because other processes append to the same file. */
__attribute__((format(printf, 1, 2))) static void log_line(const char *format, ...)
{
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *byte = line; *byte; byte++)
        if ((unsigned char)*byte < ' ')
            *byte = '?';
    long process = raw_syscall(SYS_getpid);
    if (goes_to_standard_error()) {
        message_print("process %ld: %s", process, line);
        return;
    }
    if (is_pending)
        output_extend(&output, "log", options.log);
    is_pending = false;
    output_print(&output, "%s besom: process %ld: %s\n", date_now().text, process, line);
    output_flush(&output);
}

static const char *plan_for_large_heap(const struct condition *now)
{
    if (!options.concurrent || window_is_tight() ||
        (now->untracked_reason && !options.fork_marking))
        return "with the program stopped";
    return now->untracked_reason ? "in a forked twin" : "concurrently";
}

static void log_start(const struct condition *now)
{
    log_line("version " BESOM_VERSION " started in %.*s: free=%s growth=%u limit=%s reclaim=%s "
             "listen=%s; a large heap will be marked %s%s%s",
             PROGRAM_NAME_BYTES, program_invocation_short_name,
             options.ignore_free ? "ignore" : "honor", now->growth, size_words(now->limit).text,
             now->reclaim ? "on" : "off", options.listen ? "on" : "off", plan_for_large_heap(now),
             now->untracked_reason ? "; no page tracking: " : "",
             now->untracked_reason ? now->untracked_reason : "");
}

void log_open(void)
{
    is_pending = true;
    turn_ended = log_changes;
    condition_inquire();
    logged = condition_now();
    log_start(&logged);
    if (options.concurrent)
        logged.way = !logged.untracked_reason ? MARKING_CONCURRENT
                     : options.fork_marking   ? MARKING_FORKED
                                              : MARKING_STOPPED;
}

/* A heap that is small for a while changes nothing in how a large one would be marked. */
static void log_marking(struct condition *now)
{
    if (now->untracked_reason && !logged.untracked_reason)
        log_line("page tracking lost: %s", now->untracked_reason);
    if (now->way == MARKING_BRIEF) {
        now->way = logged.way;
        now->way_reason = logged.way_reason;
    }
    if (now->way == MARKING_STOPPED &&
        (logged.way != now->way || logged.way_reason != now->way_reason))
        log_line("marking with the program stopped, so pauses are long: %s", now->way_reason);
    else if (now->way != logged.way)
        log_line("marking %s", now->way == MARKING_FORKED ? "in a forked twin" : "concurrently");
}

/* A program may disable collection a thousand times a second, so that is not among the changes. */
static void log_skips(struct condition *now)
{
    if (schedule_is_forbidden())
        now->skip_reason = now->held_reason;
    if (now->skip_reason && now->skip_reason != logged.skip_reason)
        log_line("collection skipped%s, so memory may grow: %s",
                 schedule_is_forbidden() ? " from now on" : "", now->skip_reason);
    else if (!now->skip_reason && logged.skip_reason)
        log_line("collection resumed");
}

static void log_settings(const struct condition *now)
{
    if (now->limit != logged.limit || now->growth != logged.growth ||
        now->reclaim != logged.reclaim)
        log_line("now in effect: growth=%u limit=%s reclaim=%s", now->growth,
                 size_words(now->limit).text, now->reclaim ? "on" : "off");
    if (now->is_over_limit != logged.is_over_limit)
        log_line("live data is %s the limit: %s, with limit=%s",
                 now->is_over_limit ? "over" : "back under", size_words(pacer_live_bytes()).text,
                 size_words(now->limit).text);
}

void log_changes(void)
{
    struct condition now = condition_now();
    log_marking(&now);
    log_skips(&now);
    log_settings(&now);
    logged = now;
}

void log_reset_after_fork(void)
{
    if (!options.log[0])
        return;
    output.length = 0; /* the deputy may have been writing a line */
    if (!schedule_is_forbidden())
        logged.skip_reason = NULL;
    if (strstr(options.log, "%p")) {
        output_drop(&output);
        is_pending = true;
    }
}
