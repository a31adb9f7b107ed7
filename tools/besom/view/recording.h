/* A recording of heap-lab's steps, as docs/heap-lab.md describes it. */
#ifndef BESOM_COMMAND_RECORDING_H
#define BESOM_COMMAND_RECORDING_H

#include <jansson.h>
#include <stdbool.h>

/* Why a file was refused, in words that follow its name. */
struct recording_error {
    char text[320];
    bool is_foreign; /* it is another kind of file */
};

/* Returns the recording's commands with only the steps and keys of format 1, each step checked
 * against the heap that those before it leave. Returns NULL, and says why, for any other file. */
json_t *recording_parse(const char *bytes, size_t size, struct recording_error *error);

#endif
