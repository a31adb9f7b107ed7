/* A buffered text file, written without stdio, which allocates. One thread at a time. */
#ifndef BESOM_REPORT_OUTPUT_H
#define BESOM_REPORT_OUTPUT_H

#include "os/descriptor.h"

#include <limits.h>

struct output {
    const char *purpose; /* for messages; NULL while it is not in use */
    struct descriptor file;
    size_t length;  /* of the text */
    size_t written; /* to the file, since it was last found shorter */
    char path[PATH_MAX];
    char text[4096];
};

/* Replaces the file that a path option names, or says why it cannot. */
bool output_create(struct output *output, const char *purpose, const char *pattern);

/* The same for a file that is added to, and that children share. */
bool output_extend(struct output *output, const char *purpose, const char *pattern);

/* True once after somebody has cut the file short, as rotation by copy and truncate does. */
bool output_was_truncated(struct output *output);

/* At most 512 bytes at a time, and never split between two flushes. */
__attribute__((format(printf, 2, 3))) void output_print(struct output *output, const char *format,
                                                        ...);

/* A JSON string, quotes included. A byte that is not part of UTF-8 stands for the character of
 * that
 * value. */
void output_print_string(struct output *output, const char *text);

void output_flush(struct output *output);
void output_close(struct output *output);

/* In the child of a fork: closes it without writing what the parent will. */
void output_drop(struct output *output);

#endif
