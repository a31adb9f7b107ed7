/* The file is one JSON array, but its events are parsed one at a time: then the closing bracket
 * may be missing, and a long trace never becomes one tree in memory. */
#include "pauses/trace.h"

#include "support/files.h"
#include "support/support.h"
#include "support/text.h"

#include <ctype.h>
#include <elf.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MOST_MICROSECONDS 1e15

enum { TRACE_FORMAT = 1, MOST_NAMES = 64 };

static const char *const category_names[CATEGORY_COUNT] = { "pause", "phase", "assist",
                                                            "concurrent" };

struct reader {
    const char *path;
    const char *start, *cursor, *end; /* the cursor stays at an event until it is taken in */
    struct trace trace;
};

__attribute__((noreturn)) static void fail_foreign(const struct reader *reader)
{
    FAIL("%s is not a Besom trace; to record one, use `besom run --trace=FILE -- PROGRAM`",
         reader->path);
}

__attribute__((noreturn)) static void fail_damaged(const struct reader *reader, const char *why)
{
    if (!reader->trace.program)
        fail_foreign(reader);
    size_t line = 1;
    for (const char *byte = reader->start; byte < reader->cursor; byte++)
        line += *byte == '\n';
    FAIL("%s is damaged at line %zu: %s", reader->path, line, why);
}

/* Consumes the text if it comes next, and the white space after it. */
static bool accept_text(struct reader *reader, const char *text)
{
    size_t length = strlen(text);
    if (length > (size_t)(reader->end - reader->cursor) ||
        memcmp(reader->cursor, text, length) != 0)
        return false;
    reader->cursor += length;
    while (reader->cursor < reader->end && isspace((unsigned char)*reader->cursor))
        reader->cursor++;
    return true;
}

static const char *string_field(json_t *event, const char *key)
{
    const char *value = json_string_value(json_object_get(event, key));
    return value ? value : "";
}

static double number_field(const struct reader *reader, json_t *object, const char *key)
{
    json_t *field = json_object_get(object, key);
    double value = json_number_value(field);
    if (!json_is_number(field) || value < 0 || value > MOST_MICROSECONDS)
        fail_damaged(reader, text_format("\"%s\" must be a number from 0 to 1e15", key));
    return value;
}

static int64_t time_field(const struct reader *reader, json_t *event, const char *key)
{
    return llround(number_field(reader, event, key) * 1000);
}

static void take_header(struct reader *reader, json_t *event)
{
    json_t *arguments = json_object_get(event, "args");
    json_int_t format = json_integer_value(json_object_get(arguments, "format"));
    if (strcmp(string_field(event, "name"), "besom") != 0 || format < 1)
        fail_foreign(reader);
    if (format > TRACE_FORMAT)
        FAIL("%s is a trace of format %lld, and this besom reads only format %d; use a newer one",
             reader->path, format, TRACE_FORMAT);
    struct trace *trace = &reader->trace;
    trace->program = text_escape(string_field(arguments, "program"));
    trace->process = (long long)number_field(reader, event, "pid");
    trace->tells_holds = json_object_get(arguments, "reclaim");
    trace->run.start = trace->run.end = time_field(reader, event, "ts");
}

static struct series *series_named(struct reader *reader, struct series_list *list,
                                   const char *name)
{
    for (size_t index = 0; index < list->count; index++) {
        if (strcmp(list->items[index].name, name) == 0)
            return &list->items[index];
    }
    char *copy = text_escape(name);
    if (!*name || strcmp(copy, name) != 0)
        fail_damaged(reader, "an event needs a printable name");
    if (list->count == MOST_NAMES)
        fail_damaged(reader, "a category has more than 64 different names");
    ARRAY_APPEND(list, (struct series){ .name = copy });
    return &list->items[list->count - 1];
}

static void take_span(struct reader *reader, json_t *event, struct interval span)
{
    const char *category = string_field(event, "cat");
    if (strcmp(category, "stall") == 0 || strcmp(category, category_names[CATEGORY_ASSIST]) == 0)
        ARRAY_APPEND(&reader->trace.delays,
                     (struct delay){ json_integer_value(json_object_get(event, "tid")), span });
    for (size_t index = 0; index < CATEGORY_COUNT; index++) {
        if (strcmp(category, category_names[index]) == 0) {
            struct series *series =
                series_named(reader, &reader->trace.series[index], string_field(event, "name"));
            ARRAY_APPEND(&series->intervals, span);
        }
    }
}

/* Events of other kinds are passed over, so that the format can grow. */
static void take_event(struct reader *reader, json_t *event)
{
    struct trace *trace = &reader->trace;
    const char *type = string_field(event, "ph");
    const char *name = string_field(event, "name");
    json_t *arguments = json_object_get(event, "args");
    if (!*type)
        fail_damaged(reader, "an event must be an object with a \"ph\"");
    if (strcmp(type, "M") == 0)
        return;

    struct interval span;
    span.start = span.end = time_field(reader, event, "ts");
    if (strcmp(type, "X") == 0) {
        span.end += time_field(reader, event, "dur");
        take_span(reader, event, span);
    } else if (strcmp(type, "C") == 0 && strcmp(name, "heap") == 0) {
        struct heap_sample sample = { span.start, number_field(reader, arguments, "heap_bytes"),
                                      number_field(reader, arguments, "live_bytes") };
        ARRAY_APPEND(&trace->heap, sample);
        trace->peak_heap_bytes = fmax(trace->peak_heap_bytes, sample.heap_bytes);
    } else if (strcmp(name, "swept") == 0) {
        struct sweep sweep = { span.start, number_field(reader, arguments, "reclaimed_bytes") };
        ARRAY_APPEND(&trace->sweeps, sweep);
        trace->reclaimed_bytes += sweep.bytes;
    } else if (strcmp(name, "exit") == 0) {
        trace->exited = true;
        trace->peak_heap_bytes =
            fmax(trace->peak_heap_bytes,
                 json_number_value(json_object_get(arguments, "peak_heap_bytes")));
    } else if (strcmp(name, "held") == 0) {
        free(trace->held_reason);
        trace->held_reason = text_escape(string_field(arguments, "reason"));
    }
    trace->run.start = span.start < trace->run.start ? span.start : trace->run.start;
    trace->run.end = span.end > trace->run.end ? span.end : trace->run.end;
}

/* False where the writer was cut off, which leaves an unfinished last line. */
static bool read_event(struct reader *reader)
{
    size_t left = (size_t)(reader->end - reader->cursor);
    json_error_t error;
    json_t *event = json_loadb(reader->cursor, left, JSON_DISABLE_EOF_CHECK, &error);
    if (!event) {
        bool is_last_line = !memchr(reader->cursor, '\n', left) && reader->end[-1] != ']';
        if (is_last_line || json_error_code(&error) == json_error_premature_end_of_input)
            return false;
        fail_damaged(reader, text_escape(error.text));
    }
    if (reader->trace.program)
        take_event(reader, event);
    else
        take_header(reader, event);
    json_decref(event);
    reader->cursor += error.position;
    accept_text(reader, "");
    return true;
}

static void read_events(struct reader *reader)
{
    while (reader->cursor < reader->end && *reader->cursor != ']' && read_event(reader)) {
        if (!accept_text(reader, ",") && reader->cursor < reader->end && *reader->cursor != ']')
            fail_damaged(reader, "a comma is missing");
    }
    if (accept_text(reader, "]") && reader->cursor < reader->end)
        fail_damaged(reader, "there is more after the closing bracket");
    if (!reader->trace.program)
        FAIL("%s ends before its first event", reader->path);
}

/* A write that crossed the file's truncation left its events ahead of the new header. */
static void read_rotated(struct reader *reader)
{
    static const char opening[] = "\n[\n{\"name\":\"besom\"";
    const char *strays = reader->cursor;
    const char *header = memmem(strays, (size_t)(reader->end - strays), opening, strlen(opening));
    if (!header || *strays != '{')
        fail_foreign(reader);
    reader->cursor = header + strlen("\n[\n");
    read_events(reader);
    reader->cursor = strays;
    reader->end = header + 1;
    read_events(reader);
}

static int compare_delays(const void *left, const void *right)
{
    const struct delay *first = left;
    const struct delay *second = right;
    int order = COMPARE(first->thread, second->thread);
    return order ? order : COMPARE(first->interval.start, second->interval.start);
}

static int compare_samples(const void *left, const void *right)
{
    return COMPARE(((const struct heap_sample *)left)->time,
                   ((const struct heap_sample *)right)->time);
}

static int compare_commonest_first(const void *left, const void *right)
{
    const struct series *first = left;
    const struct series *second = right;
    int order = COMPARE(second->intervals.count, first->intervals.count);
    return order ? order : strcmp(first->name, second->name);
}

struct trace trace_read(const char *path)
{
    struct file_contents file = file_read(path);
    struct reader reader = { path, file.bytes, file.bytes, file.bytes + file.size, { 0 } };
    accept_text(&reader, BYTE_ORDER_MARK);
    accept_text(&reader, "");
    if (reader.cursor == reader.end)
        FAIL("%s is empty", path);
    if (accept_text(&reader, ELFMAG) || accept_text(&reader, "#!"))
        FAIL("%s is a program, not a trace; to run it, put -- before it", path);
    if (accept_text(&reader, "["))
        read_events(&reader);
    else
        read_rotated(&reader);
    free(file.bytes);

    struct trace trace = reader.trace;
    ARRAY_SORT(&trace.heap, compare_samples);
    ARRAY_SORT(&trace.delays, compare_delays);
    ARRAY_SORT(&trace.series[CATEGORY_PAUSE], compare_commonest_first);
    return trace;
}

void trace_gather(const struct trace *trace, enum category category, struct intervals *to)
{
    for (size_t index = 0; index < trace->series[category].count; index++)
        intervals_add_all(to, &trace->series[category].items[index].intervals);
}
