/* Every step taken so far, and the file that holds them. docs/heap-lab.md describes each. */
#ifndef HEAP_LAB_RECORDING_H
#define HEAP_LAB_RECORDING_H

#include <stdbool.h>

/* With this many of either, the recording takes no further command. */
enum { STEPS_MOST = 100000, COMMANDS_MOST = 20000 };

enum step_type {
    /* The user changes the heap. */
    STEP_CLEAR,
    STEP_ALLOCATE,
    STEP_LINK,
    STEP_UNLINK,
    STEP_ROOT,
    STEP_UNROOT,
    /* Any collection. */
    STEP_COLLECT,
    STEP_QUEUE,
    STEP_DONE,
    /* Tracing. */
    STEP_FIND_ROOT,
    STEP_REMEMBERED,
    STEP_MARK,
    STEP_SWEEP,
    STEP_PROMOTE,
    /* Counting. */
    STEP_COUNT,
    STEP_RELEASE,
    STEP_FREE,
};

enum collection_kind { COLLECT_FULL, COLLECT_YOUNG, COLLECT_COUNTS };

/* The kinds' names in order, then NULL. */
extern const char *const collection_names[];

struct step {
    enum step_type type;
    int block; /* or, for a reference, its target */
    int from;  /* a reference's source; NO_BLOCK if a queued block has none */
    union {
        bool old;
        int count;
        struct {
            enum collection_kind kind;
            bool automatic;
        };
        struct {
            int kept, freed;
        };
    };
};

struct steps {
    const struct step *first, *end;
};

/* It does not allocate, so it is safe in the middle of a collection. */
void record(struct step step);

bool recording_is_full(void);

/* Files the steps since the last call, if any, under this text, which must need no escapes in JSON.
 * Returns them. */
struct steps recording_end_command(const char *text);

/* Writes the whole file or nothing, and replaces only another recording. NULL, or why it failed. */
const char *recording_save(const char *path);

#endif
