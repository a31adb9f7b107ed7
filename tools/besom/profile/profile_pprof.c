/* A profile as pprof reads it: the protocol buffer of its profile.proto, compressed with gzip.
 * The fields of a message may come in any order, so each table's entry is written when it is first
 * needed. */
#include "profile/profile_output.h"

#include "support/support.h"
#include "support/text.h"

#include <stdlib.h>
#include <zlib.h>

/* The numbers of the fields. */
enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING };
enum { TIME = 9, DURATION, PERIOD_TYPE, PERIOD, COMMENT, DEFAULT_SAMPLE_TYPE };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINED = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_LINKER_NAME, FUNCTION_FILE };

enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, WIRE_BITS = 3 };

/* Go's names, where it has them. A snapshot has the first two. */
static const struct {
    enum figure figure;
    const char *name, *unit;
} sample_types[] = {
    { LIVE_BLOCKS, "inuse_objects", "count" },     { LIVE_BYTES, "inuse_space", "bytes" },
    { ALLOCATIONS, "alloc_objects", "count" },     { ALLOCATED_BYTES, "alloc_space", "bytes" },
    { TEMPORARIES, "temporary_objects", "count" }, { PEAK_BLOCKS, "peak_objects", "count" },
    { PEAK_BYTES, "peak_space", "bytes" },
};

struct message {
    uint8_t *items;
    size_t count;
};

struct writer {
    struct message profile;
    /* JSON objects, from what identifies an entry to its number. */
    json_t *strings, *mappings, *functions, *locations;
    size_t type_count;
};

static void put_bytes(struct message *message, const void *bytes, size_t size)
{
    for (size_t index = 0; index < size; index++)
        ARRAY_APPEND(message, ((const uint8_t *)bytes)[index]);
}

static void put_packed(struct message *message, uint64_t number)
{
    uint8_t bytes[SNAPSHOT_NUMBER_BYTES_MOST];
    put_bytes(message, bytes, (size_t)(snapshot_number_put(bytes, number) - bytes));
}

static void put_number(struct message *message, unsigned field, uint64_t number)
{
    put_packed(message, field << WIRE_BITS | WIRE_NUMBER);
    put_packed(message, number);
}

static void put_sized(struct message *message, unsigned field, const void *bytes, size_t size)
{
    put_packed(message, field << WIRE_BITS | WIRE_BYTES);
    put_packed(message, size);
    put_bytes(message, bytes, size);
}

/* Frees the part. */
static void put_message(struct message *message, unsigned field, struct message part)
{
    put_sized(message, field, part.items, part.count);
    free(part.items);
}

/* Numbers the entries of a table from 1. Returns whether this one is new. */
static bool enter(json_t *table, const char *key, uint64_t *number)
{
    json_t *known = json_object_get(table, key);
    *number = known ? (uint64_t)json_integer_value(known) : json_object_size(table) + 1;
    if (!known)
        json_object_set_new_nocheck(table, key, must_have(json_integer((json_int_t)*number)));
    return !known;
}

/* Strings count from 0, and must be UTF-8. */
static uint64_t string_number(struct writer *writer, const char *text)
{
    uint64_t number;
    if (enter(writer->strings, text ? text : "", &number)) {
        char *escaped = text_escape(text ? text : "");
        put_sized(&writer->profile, STRING, escaped, strlen(escaped));
        free(escaped);
    }
    return number - 1;
}

/* It says that its frames have their names already, or pprof would look for them. */
static uint64_t mapping_number(struct writer *writer, const char *path)
{
    uint64_t number;
    if (!enter(writer->mappings, path ? path : "", &number))
        return number;
    struct message mapping = { 0 };
    put_number(&mapping, MAPPING_ID, number);
    put_number(&mapping, MAPPING_FILE, string_number(writer, path));
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED; field++)
        put_number(&mapping, field, true);
    put_message(&writer->profile, MAPPING, mapping);
    return number;
}

static uint64_t function_number(struct writer *writer, const struct frame *frame)
{
    char *readable = frame_name(frame);
    uint64_t name = string_number(writer, readable);
    uint64_t file = string_number(writer, frame->file);
    free(readable);
    char key[48];
    snprintf(key, sizeof key, "%lu %lu", name, file);
    uint64_t number;
    if (!enter(writer->functions, key, &number))
        return number;
    struct message function = { 0 };
    put_number(&function, FUNCTION_ID, number);
    put_number(&function, FUNCTION_NAME, name);
    put_number(&function, FUNCTION_LINKER_NAME,
               frame->mangled ? string_number(writer, frame->mangled) : name);
    put_number(&function, FUNCTION_FILE, file);
    put_message(&writer->profile, FUNCTION, function);
    return number;
}

/* One call: a frame, and those that it was inlined into. */
static uint64_t location_number(struct writer *writer, const struct frame *const *frames,
                                size_t count)
{
    char key[24];
    snprintf(key, sizeof key, "%p", (const void *)frames[0]);
    uint64_t number;
    if (!enter(writer->locations, key, &number))
        return number;
    struct message location = { 0 };
    put_number(&location, LOCATION_ID, number);
    put_number(&location, LOCATION_MAPPING, mapping_number(writer, frames[0]->module));
    put_number(&location, LOCATION_ADDRESS, frames[0]->offset);
    for (size_t index = 0; index < count; index++) {
        struct message line = { 0 };
        put_number(&line, LINE_FUNCTION, function_number(writer, frames[index]));
        put_number(&line, LINE_NUMBER, frames[index]->line);
        put_message(&location, LOCATION_LINE, line);
    }
    put_message(&writer->profile, LOCATION, location);
    return number;
}

static struct message locations_of(struct writer *writer, const struct call_stack *stack)
{
    static const struct frame blank = { .function = "(no stack)" };
    struct message numbers = { 0 };
    if (!stack->count)
        put_packed(&numbers, location_number(writer, &(const struct frame *){ &blank }, 1));
    for (size_t first = 0, end = 0; first < stack->count; first = end) {
        while (stack->frames[end++]->inlined && end < stack->count)
            continue;
        put_packed(&numbers, location_number(writer, stack->frames + first, end - first));
    }
    return numbers;
}

static void put_sample(struct writer *writer, const struct profile_site *site)
{
    struct message values = { 0 };
    for (size_t type = 0; type < writer->type_count; type++)
        put_packed(&values, site->figures.of[sample_types[type].figure]);
    struct message sample = { 0 };
    put_message(&sample, SAMPLE_LOCATIONS, locations_of(writer, site->stack));
    put_message(&sample, SAMPLE_VALUES, values);
    put_message(&writer->profile, SAMPLE, sample);
}

static void put_type(struct writer *writer, unsigned field, const char *name, const char *unit)
{
    struct message type = { 0 };
    put_number(&type, TYPE_NAME, string_number(writer, name));
    put_number(&type, TYPE_UNIT, string_number(writer, unit));
    put_message(&writer->profile, field, type);
}

static void put_heading(struct writer *writer, const struct profile_view *view)
{
    const struct profile_report *report = view->report;
    const struct profile_process *largest = &report->processes.items[report->largest];
    const char *chosen = sample_types[view->figure == ALLOCATIONS ? 0 : 1].name;
    string_number(writer, "");
    for (size_t type = 0; type < writer->type_count; type++) {
        put_type(writer, SAMPLE_TYPE, sample_types[type].name, sample_types[type].unit);
        chosen = sample_types[type].figure == view->figure ? sample_types[type].name : chosen;
    }
    put_number(&writer->profile, DEFAULT_SAMPLE_TYPE, string_number(writer, chosen));
    put_type(writer, PERIOD_TYPE, "space", "bytes");
    put_number(&writer->profile, PERIOD, size_max(largest->sample, 1));
    put_number(&writer->profile, TIME, largest->date);
    put_number(&writer->profile, DURATION, largest->duration);
    for (size_t index = 0; index < json_array_size(report->notes); index++)
        put_number(&writer->profile, COMMENT,
                   string_number(writer, json_string_value(json_array_get(report->notes, index))));
    /* pprof takes the first mapping for the program. */
    mapping_number(writer, largest->program);
}

static void write_compressed(struct message message, FILE *out)
{
    enum { WITH_GZIP_HEADER = 16, MEMORY_LEVEL = 8 };
    z_stream stream = { .next_in = message.items, .avail_in = (uInt)message.count };
    int result = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                              MAX_WBITS + WITH_GZIP_HEADER, MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    while (result == Z_OK) {
        uint8_t bytes[64 * KIB];
        stream.next_out = bytes;
        stream.avail_out = sizeof bytes;
        result = deflate(&stream, Z_FINISH);
        fwrite(bytes, 1, sizeof bytes - stream.avail_out, out);
    }
    if (result != Z_STREAM_END || stream.total_in != message.count)
        FAIL("cannot compress the profile: %s", zError(result));
    deflateEnd(&stream);
}

void profile_write_pprof(const struct profile_view *view, FILE *out)
{
    struct writer writer = { .type_count =
                                 view->report->is_of_snapshots ? 2 : COUNT_OF(sample_types) };
    json_t **tables[] = { &writer.strings, &writer.mappings, &writer.functions, &writer.locations };
    for (size_t index = 0; index < COUNT_OF(tables); index++)
        *tables[index] = must_have(json_object());
    put_heading(&writer, view);
    for (size_t index = 0; index < view->report->sites.count; index++)
        put_sample(&writer, view->report->sites.items[index]);
    write_compressed(writer.profile, out);
    free(writer.profile.items);
    for (size_t index = 0; index < COUNT_OF(tables); index++)
        json_decref(*tables[index]);
}
