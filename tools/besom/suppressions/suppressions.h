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
    LEAK_POSSIBLE = 4, /* only besom-memcheck reports these two */
    LEAK_REACHABLE = 8,
    LEAK_KIND_COUNT = 4,
    LEAK_ANY = (1 << LEAK_KIND_COUNT) - 1,
};

/* Valgrind's words for them, in the order of their bits. */
extern const char *const leak_kind_words[LEAK_KIND_COUNT];

/* Reads a list of those words, "all" and "none", which it cuts up. Returns NULL, or the first word
 * that is none of them. */
const char *leak_kinds_parse(char *list, unsigned *kinds);

/* The leaked blocks of one allocation site. */
struct leak {
    struct frames stack;   /* from the allocator's caller outwards, without Besom's own frames */
    const char *allocator; /* such as "calloc"; NULL if unknown, and then any of them matches */
    unsigned kinds;        /* LEAK_ bits */
    uint64_t blocks, bytes;
};

struct suppression {
    char *name; /* Valgrind's name line, or LeakSanitizer's pattern; the user's own bytes */
    char *path; /* of its file, or else where it came from */
    size_t line;
    uint64_t blocks, bytes; /* what it has suppressed */
    struct suppression_rule *rule;
};

/* Starts as { 0 }. In the order read. */
struct suppressions {
    struct suppression *items;
    size_t count;
    size_t borrowed_count; /* the first so many are copies that another set owns */
    struct {
        char **items; /* the texts that programs have brought along */
        size_t count;
    } own_texts;
    const char *own_text; /* the one of those that applies now, or NULL */
};

/* Adds a file's entries. A bad file ends the command with its name, the line and the cause. */
void suppressions_read(struct suppressions *suppressions, const char *path);

/* Adds what a program's __lsan_default_suppressions returned, which may be NULL. It applies until
 * the next call, and so to no other program. A bad line only gets a warning. */
void suppressions_use_own(struct suppressions *suppressions, const char *text, const char *program);

/* The same entries with counts of their own. The original must outlive them, and have no program's
 * own yet. */
struct suppressions suppressions_borrow(const struct suppressions *original);

void suppressions_free(struct suppressions *suppressions);

/* The first suppression that matches, with the leak added to its counts, or NULL. The caller
 * has the graph, so it adds the blocks that these lead to, which are suppressed with them. */
struct suppression *suppressions_apply(struct suppressions *suppressions, const struct leak *leak);

/* Both tools replace operator new, so they show one frame where the library's goes through
 * several and then malloc. */
size_t count_new_frames(struct frames stack);

/* Writes an entry in Valgrind's format that matches this stack and these kinds. */
void suppression_write(FILE *file, const struct leak *leak);

#endif
