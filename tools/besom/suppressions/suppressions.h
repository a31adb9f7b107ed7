/* LeakSanitizer's and Valgrind's suppression files, as docs/suppressions.md describes them. */
#ifndef BESOM_COMMAND_SUPPRESSIONS_H
#define BESOM_COMMAND_SUPPRESSIONS_H

#include "symbols/symbols.h"

#include <stdio.h>

/* What Valgrind would call a leak. Of a cycle it calls one block definite and the rest indirect,
 * so a cycle has both bits. */
enum {
    LEAK_DEFINITE = 1,
    LEAK_INDIRECT = 2,
};

/* The leaked blocks of one allocation site. */
struct leak {
    struct frames stack;   /* from the allocator's caller outwards, without Besom's own frames */
    const char *allocator; /* such as "calloc"; NULL if unknown, and then any of them matches */
    unsigned kinds;        /* LEAK_ bits */
    uint64_t blocks, bytes;
};

struct suppression {
    char *name;       /* Valgrind's name line, or LeakSanitizer's pattern; the user's own bytes */
    const char *path; /* of its file */
    size_t line;
    uint64_t blocks, bytes; /* what it has suppressed */
    struct suppression_rule *rule;
};

/* Starts as { 0 }. In the order read. */
struct suppressions {
    struct suppression *items;
    size_t count;
};

/* Adds a file's entries. A bad file ends the command with its name, the line and the cause. */
void suppressions_read(struct suppressions *suppressions, const char *path);
void suppressions_free(struct suppressions *suppressions);

/* The first suppression that matches, with the leak added to its counts, or NULL. The caller
 * has the graph, so it adds the blocks that these lead to, which are suppressed with them. */
struct suppression *suppressions_apply(struct suppressions *suppressions, const struct leak *leak);

/* Writes an entry in Valgrind's format that matches this stack and these kinds. */
void suppression_write(FILE *file, const struct leak *leak);

#endif
