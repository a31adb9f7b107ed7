/* Heap profiles: the file that the library keeps up to date and the command reads.
 *
 * With the option profile=PATH a process maps that file and counts in it directly. So the file is
 * whole at any moment, whatever ends the process, and can be read while it runs.
 *
 * A profile is a profile_header and then records, up to `used`. Each is a snapshot_record and
 * `size` bytes, a multiple of 8. Numbers are little-endian. A reader passes over types that it does
 * not know, and over bytes that follow what it knows of a record. */
#ifndef BESOM_BASE_PROFILE_FORMAT_H
#define BESOM_BASE_PROFILE_FORMAT_H

#include "base/snapshot_format.h"

#define PROFILE_MAGIC "\177BESOMP\n"

enum {
    PROFILE_VERSION = 1,
    PROFILE_MOMENTS = 512,
    /* From this many stacks on, they keep only so many frames, which bounds their number. */
    PROFILE_WHOLE_STACKS_MOST = 250000,
    PROFILE_SHORT_STACK_FRAMES = 8,
    /* A frame is a return address, with its module's number from this bit up. */
    PROFILE_MODULE_SHIFT = 48,
    /* Estimated numbers of blocks are in these parts of one. */
    PROFILE_BLOCK_PARTS = 256,
};

enum profile_flags {
    PROFILE_SHORTENED = 1,        /* it reached PROFILE_WHOLE_STACKS_MOST */
    PROFILE_FULL = 2,             /* it could not grow, so later stacks count as the blank one */
    PROFILE_FILTERED = 4,         /* a seccomp filter forbade unwinding, with the same result */
    PROFILE_FORKED = 8,           /* the process began with a heap, which is not counted */
    PROFILE_LACKS_LIBUNWIND = 16, /* stacks stop at signal handlers and unusual frames */
};

/* A stretch of the run. */
struct profile_moment {
    int64_t most_bytes;  /* in use */
    int64_t allocations; /* from the start to its end */
};

/* Times are nanoseconds since `started`. Bytes are those that the program asked for. */
struct profile_header {
    char magic[8];
    uint32_t version;
    uint32_t flags;
    uint64_t used; /* bytes of the file; publishes the records */
    uint32_t id, parent;
    uint64_t started;       /* on CLOCK_MONOTONIC */
    uint64_t date;          /* the same moment on CLOCK_REALTIME */
    uint64_t sample;        /* as in a snapshot */
    uint32_t lost_children; /* forked descendants that could not make a file of their own */
    uint32_t moment_shift;  /* each moment lasts 2 to this power */

    int64_t bytes, peak_bytes, allocations; /* these leave out the batches */
    uint64_t peak_time, last_time;
    struct profile_moment moments[PROFILE_MOMENTS]; /* up to the one that holds `last_time` */
};

/* Modules are numbered from 1 in the order of their records, and 0 means none. */
enum profile_type {
    PROFILE_PADDING,
    PROFILE_PROGRAM, /* its first argument, ended by a zero */
    PROFILE_MODULE,  /* a snapshot_module, then its path, ended by a zero */
    PROFILE_STACK,   /* a profile_stack; the first is the blank one, which has no frames */
    PROFILE_BATCH,   /* profile_counts that one thread has yet to add to the blank stack */
};

struct profile_counts {
    int64_t allocations, allocated_bytes;
    int64_t temporaries;   /* blocks that their thread's very next call freed */
    int64_t blocks, bytes; /* in use */
};

/* A new peak would have to copy every stack's counts. Instead each stack copies its own just before
 * they next change. So those at the peak are the present ones while `peak_seen` is below the
 * header's `peak_bytes`, and otherwise the copy. */
struct profile_tally {
    struct profile_counts counts;
    int64_t peak_blocks, peak_bytes, peak_seen;
};

struct profile_stack {
    uint32_t allocator;
    uint32_t depth;
    struct profile_tally counted;
    /* Under sampling, the part of the blank stack's counts that these blocks stand for. */
    struct profile_tally unseen;
    uint64_t frames[]; /* innermost first */
};

/* The fences keep these from becoming vector additions, whose wide loads would have to wait for the
 * narrow stores of the call before. */
static inline void profile_counts_add(struct profile_counts *sum, struct profile_counts more)
{
    sum->allocations += more.allocations;
    compiler_fence();
    sum->allocated_bytes += more.allocated_bytes;
    compiler_fence();
    sum->temporaries += more.temporaries;
    compiler_fence();
    sum->blocks += more.blocks;
    compiler_fence();
    sum->bytes += more.bytes;
}

#endif
