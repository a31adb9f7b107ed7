/* One process's trace, as docs/formats.md describes it. Times are nanoseconds. */
#ifndef BESOM_COMMAND_TRACE_H
#define BESOM_COMMAND_TRACE_H

#include "pauses/intervals.h"

enum category {
    CATEGORY_PAUSE,
    CATEGORY_PHASE,
    CATEGORY_ASSIST,
    CATEGORY_CONCURRENT,
    CATEGORY_COUNT,
};

/* The events of one category that share a name. */
struct series {
    char *name;
    struct intervals intervals;
};

struct series_list {
    struct series *items;
    size_t count;
};

struct heap_sample {
    int64_t time;
    double heap_bytes, live_bytes;
};

struct sweep {
    int64_t time;
    double bytes; /* reclaimed */
};

/* A time for which one thread was in the collector. */
struct delay {
    long long thread;
    struct interval interval;
};

struct trace {
    char *program;
    long long process;
    bool exited;         /* false if it was killed, or is still running */
    struct interval run; /* covers every event */
    struct series_list series[CATEGORY_COUNT];
    struct {
        struct heap_sample *items; /* in time order */
        size_t count;
    } heap;
    struct {
        struct sweep *items; /* one for each finished collection */
        size_t count;
    } sweeps;
    double reclaimed_bytes;
    struct {
        struct delay *items; /* the assists and the stalls, by thread and then by time */
        size_t count;
    } delays;
    double peak_heap_bytes;
    char *held_reason; /* why growth started no collection, for all or part of the run; or NULL */
    bool tells_holds;  /* the first release's do not */
};

/* A file that is not a sound trace ends the command with a message. One that was cut short is
 * read as far as it goes. */
struct trace trace_read(const char *path);

/* Appends every interval of the category. */
void trace_gather(const struct trace *trace, enum category category, struct intervals *to);

#endif
