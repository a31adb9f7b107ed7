#include "report/trace.h"

#include "arch/syscall.h"
#include "base/options.h"
#include "collect/collection.h"
#include "collect/idle.h"
#include "collect/schedule.h"
#include "collect/stats.h"
#include "collect/upkeep.h"
#include "heap/heap.h"
#include "os/clock.h"
#include "os/event_log.h"
#include "report/output.h"

#include <errno.h>
#include <string.h>

enum { FORMAT_VERSION = 1, EVENTS_PER_TAKE = 16 };

static struct output output;
static bool is_pending; /* in a child that has not opened its own file yet */
static long process;
static uint64_t start_time;
static const char *traced_held_reason;

static void print_time(const char *key, uint64_t time)
{
    output_print(&output, ",\"%s\":%lu.%03lu", key, time / MICROSECOND, time % MICROSECOND);
}

static void begin_event(const char *name, const char *phase, long thread, uint64_t time)
{
    output_print(&output, "{\"name\":\"%s\",\"ph\":\"%s\",\"pid\":%ld,\"tid\":%ld", name, phase,
                 process, thread);
    print_time("ts", time);
}

static void print_header(uint64_t time)
{
    output_print(&output, "[\n");
    begin_event("besom", "i", process, time);
    output_print(&output, ",\"s\":\"g\",\"args\":{\"format\":%d,\"program\":", FORMAT_VERSION);
    output_print_string(&output, program_invocation_name);
    output_print(&output, ",\"reclaim\":%s}},\n", options.reclaim ? "true" : "false");
    traced_held_reason = NULL;
}

/* For a reader that finds no collection, and wants to say why. */
static void note_if_held(void)
{
    const char *reason = schedule_held_reason();
    if (reason && reason != traced_held_reason) {
        begin_event("held", "i", process, clock_now());
        output_print(&output, ",\"s\":\"p\",\"args\":{\"reason\":");
        output_print_string(&output, reason);
        output_print(&output, "}},\n");
        traced_held_reason = reason;
    }
}

static void create_file(void)
{
    process = raw_syscall(SYS_getpid);
    if (!output_create(&output, "trace", options.trace))
        return;
    print_header(start_time);
    note_if_held();
    output_flush(&output);
}

static bool is_open(void)
{
    if (is_pending) {
        char path[PATH_MAX];
        is_pending = false;
        if (options_expand_path(options.trace, path) && strcmp(path, output.path) != 0)
            create_file();
    }
    if (output.purpose && !output.length && output_was_truncated(&output))
        print_header(clock_now());
    return output.purpose;
}

/* Writes out the events so far, so that the file is usable if the process is killed. */
static void flush(void)
{
    if (!is_open())
        return;
    struct event events[EVENTS_PER_TAKE];
    for (size_t count; (count = event_log_take(events, EVENTS_PER_TAKE)) > 0;) {
        for (const struct event *event = events; event < events + count; event++) {
            begin_event(event->name, "X", event->thread, event->start);
            print_time("dur", event->end - event->start);
            output_print(&output, ",\"cat\":\"%s\"},\n", event->category);
        }
    }
    output_flush(&output);
}

static void note_heap_size(void)
{
    if (!is_open())
        return;
    note_if_held();
    begin_event("heap", "C", process, clock_now());
    output_print(&output, ",\"args\":{\"heap_bytes\":%zu,\"live_bytes\":%lu}},\n",
                 heap_resident_bytes(), stats.live_bytes);
}

static void note_swept(size_t reclaimed_bytes)
{
    if (!is_open())
        return;
    begin_event("swept", "i", raw_syscall(SYS_gettid), clock_now());
    output_print(&output, ",\"s\":\"p\",\"args\":{\"reclaimed_bytes\":%zu}},\n", reclaimed_bytes);
    note_heap_size();
}

void trace_open(void)
{
    collection_hooks.started = note_heap_size;
    collection_hooks.swept = note_swept;
    collection_hooks.stepped = flush;
    upkeep_watch_size(note_heap_size);
    start_time = clock_now();
    create_file();
}

void trace_close(void)
{
    if (is_pending || !output.purpose)
        return;
    flush();
    note_heap_size();
    begin_event("exit", "i", process, clock_now());
    output_print(&output, ",\"s\":\"g\",\"args\":{\"peak_heap_bytes\":%zu}}\n]\n",
                 idle_peak_bytes());
    output_close(&output);
}

void trace_reset_after_fork(void)
{
    if (!options.trace[0])
        return;
    is_pending |= output.purpose != NULL;
    start_time = clock_now();
    output_drop(&output);
}
