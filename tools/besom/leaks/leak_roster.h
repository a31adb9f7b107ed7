/* Who has taken part in a run, by what its processes have sent. lib/base/leak_pipe.h has the rules.
 */
#ifndef BESOM_COMMAND_LEAK_ROSTER_H
#define BESOM_COMMAND_LEAK_ROSTER_H

#include "base/leak_pipe.h"
#include "leaks/leak_judge.h"
#include "leaks/leak_parcel.h"

#include <sys/types.h>

/* One program in one process. Either Besom has started in it, or it has only been announced. */
struct member {
    uint32_t id, parent;             /* in its own namespace; 0 if unknown */
    uint64_t started;                /* 0 for an announcement */
    uint64_t serial, sender_started; /* which identify an announcement */
    char *program;
    char *excuse, *blindness; /* clauses, or NULL */
    bool is_forked;
    bool is_expected;  /* an announcement was of this one */
    bool is_retracted; /* this announcement came to nothing */
    bool is_running;   /* it has outlived the program */
    bool is_settled;   /* `last` is of __lsan_do_leak_check, and only errors count after it */
    struct member *successor; /* what it became: the announcement of an exec, or the program */
    struct parcel last;       /* its last whole snapshot, or an empty one */
    struct parcels errors;    /* whole snapshots of one heap error each */
    struct parcels arriving;
};

/* Starts as zeroes, and the judge. */
struct roster {
    struct member **items; /* in the order of their first messages, so parents come first */
    size_t count;
    void *started, *announced; /* search trees */
    struct leak_judge judge;
};

/* False if the message makes no sense. */
bool roster_take(struct roster *roster, const struct pipe_header *header, const char *body);

/* NULL if Besom has not said that it started there. */
struct member *roster_find(struct roster *roster, uint32_t id, uint64_t started);

/* After the last message: links each announcement to the program that it was of. Returns the last
 * program of the process that the command started. */
struct member *roster_settle(struct roster *roster, pid_t first, const char *program);

/* After that: whether a report must speak of it. */
bool member_is_last(const struct member *member);

void roster_free(struct roster *roster);

#endif
