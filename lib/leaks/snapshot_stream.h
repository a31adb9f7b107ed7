/* Writing a snapshot's records to a file, a socket or the command's pipe. After an error the rest
 * is dropped. */
#ifndef BESOM_LEAKS_SNAPSHOT_STREAM_H
#define BESOM_LEAKS_SNAPSHOT_STREAM_H

#include "base/snapshot_format.h"

struct snapshot_stream {
    int descriptor;
    uint64_t pipe_serial; /* unless 0, the descriptor is the pipe of command_pipe.h */
    long error;           /* 0, or a negative error number */
    uint8_t *buffer;
    uint8_t *record; /* the open one's header, in the buffer */
    uint8_t *end;    /* the next byte goes here */
    enum snapshot_type type;
};

/* Starts with the header. False if there is no memory. */
bool snapshot_stream_open(struct snapshot_stream *stream, int descriptor);

/* Returns the error. */
long snapshot_stream_close(struct snapshot_stream *stream);

/* Ends the open record, and starts one with room for that many bytes: at most this. */
enum { SNAPSHOT_STREAM_ROOM_MOST = 128 << 10 };
void snapshot_stream_begin(struct snapshot_stream *stream, enum snapshot_type type, size_t room);

/* The same, unless the open record is of that type and has the room. True if it started one. */
bool snapshot_stream_continue(struct snapshot_stream *stream, enum snapshot_type type, size_t room);

void snapshot_stream_put(struct snapshot_stream *stream, const void *bytes, size_t size);

static inline void snapshot_stream_put_number(struct snapshot_stream *stream, uint64_t number)
{
    stream->end = snapshot_number_put(stream->end, number);
}

/* A whole record: a structure, and then text if that is not NULL. */
void snapshot_stream_add(struct snapshot_stream *stream, enum snapshot_type type, const void *fixed,
                         size_t size, const char *text);

/* A whole snapshot that only says why there is none. It needs no memory. */
void snapshot_stream_refuse(int descriptor, const char *reason);

#endif
