/* Every step taken so far, and the file that holds them. docs/heap-lab.md describes each. */
#ifndef HEAP_LAB_RECORDING_H
#define HEAP_LAB_RECORDING_H

#include "blocks.h"

#include <stdbool.h>
#include <stdio.h>

/* With this many of either, the recording takes no further command. */
enum { STEPS_MOST = 100000, COMMANDS_MOST = 20000 };

/* One command takes at most a step for each reference, and a few for each block. */
enum { COMMAND_STEPS_MOST = BLOCKS_MOST * (REFERENCES_MOST + 8) };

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

/* The types' names in order, then NULL. */
extern const char *const step_names[];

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

struct recorded_command {
    char *text;
    struct steps steps;
};

struct recorded_commands {
    const struct recorded_command *first, *end;
};

/* It does not allocate, so it is safe in the middle of a collection. */
void record(struct step step);

bool recording_is_full(void);

/* The steps that belong to no command yet. */
struct steps recording_loose_steps(void);
void recording_drop_loose_steps(void);

/* Files the loose steps under this text. */
void recording_end_command(const char *text);

struct recorded_commands recording_commands(void);

/* There must be one, and no loose step. */
void recording_drop_last_command(void);

void recording_write(FILE *file);

/* Whether it is a plain file that starts as a JSON object, which no script does. */
bool recording_may_be_in(const char *path);

/* Writes the whole file or nothing, and replaces only another recording. NULL, or why it failed. */
const char *recording_save(const char *path);

#endif
