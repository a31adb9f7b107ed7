#include "leaks/snapshot_stream.h"

#include "leaks/command_pipe.h"
#include "os/metadata.h"
#include "os/quiet_write.h"

#include <string.h>

#define BUFFER_BYTES ((size_t)2 * SNAPSHOT_STREAM_ROOM_MOST)
_Static_assert(BUFFER_BYTES <= SNAPSHOT_RECORD_BYTES_MOST, "a record may fill the buffer");

static const struct snapshot_header header = { SNAPSHOT_MAGIC, SNAPSHOT_VERSION, 0 };

bool snapshot_stream_open(struct snapshot_stream *stream, int descriptor)
{
    uint8_t *buffer = metadata_allocate(BUFFER_BYTES);
    *stream = (struct snapshot_stream){ .descriptor = descriptor, .buffer = buffer, .end = buffer };
    if (buffer)
        snapshot_stream_put(stream, &header, sizeof header);
    return buffer;
}

static void end_record(struct snapshot_stream *stream)
{
    if (!stream->record)
        return;
    size_t size = (size_t)(stream->end - stream->record) - sizeof(struct snapshot_record);
    struct snapshot_record record = { stream->type, (uint32_t)size };
    memcpy(stream->record, &record, sizeof record);
}

static void flush(struct snapshot_stream *stream)
{
    size_t size = (size_t)(stream->end - stream->buffer);
    if (!stream->error && stream->pipe_serial)
        stream->error =
            command_pipe_send_part(stream->descriptor, stream->pipe_serial, stream->buffer, size);
    else if (!stream->error)
        stream->error = quiet_write(stream->descriptor, stream->buffer, size);
    stream->end = stream->buffer;
}

static bool has_room(const struct snapshot_stream *stream, size_t size)
{
    return (size_t)(stream->end - stream->buffer) + size <= BUFFER_BYTES;
}

long snapshot_stream_close(struct snapshot_stream *stream)
{
    end_record(stream);
    flush(stream);
    metadata_free(stream->buffer, BUFFER_BYTES);
    return stream->error;
}

void snapshot_stream_begin(struct snapshot_stream *stream, enum snapshot_type type, size_t room)
{
    end_record(stream);
    if (!has_room(stream, sizeof(struct snapshot_record) + room))
        flush(stream);
    stream->type = type;
    stream->record = stream->end;
    stream->end += sizeof(struct snapshot_record);
}

bool snapshot_stream_continue(struct snapshot_stream *stream, enum snapshot_type type, size_t room)
{
    if (stream->type == type && has_room(stream, room))
        return false;
    snapshot_stream_begin(stream, type, room);
    return true;
}

void snapshot_stream_put(struct snapshot_stream *stream, const void *bytes, size_t size)
{
    memcpy(stream->end, bytes, size);
    stream->end += size;
}

void snapshot_stream_add(struct snapshot_stream *stream, enum snapshot_type type, const void *fixed,
                         size_t size, const char *text)
{
    size_t length = text ? size_min(strlen(text), SNAPSHOT_STREAM_ROOM_MOST - size) : 0;
    snapshot_stream_begin(stream, type, size + length);
    snapshot_stream_put(stream, fixed, size);
    if (text)
        snapshot_stream_put(stream, text, length);
}

void snapshot_stream_refuse(int descriptor, const char *reason)
{
    struct snapshot_record record = { SNAPSHOT_FAILURE, (uint32_t)strlen(reason) };
    if (!quiet_write(descriptor, &header, sizeof header) &&
        !quiet_write(descriptor, &record, sizeof record))
        quiet_write(descriptor, reason, record.size);
}
