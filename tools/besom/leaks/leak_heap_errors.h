/* The heap errors of a report: bad frees, and writes that --check-heap found. */
#ifndef BESOM_COMMAND_LEAK_HEAP_ERRORS_H
#define BESOM_COMMAND_LEAK_HEAP_ERRORS_H

#include "snapshot/snapshot.h"

/* All the errors of one kind and the same stacks. A stack that is unknown has no frames. */
struct heap_error {
    struct snapshot_heap_error first; /* but for its count, which is of all */
    const struct call_stack *stack, *allocation_stack, *free_stack;
    char *program; /* of the first process */
    struct {
        uint32_t *items;
        size_t count;
    } processes;
};

struct heap_errors {
    struct heap_error *items;
    size_t count;
};

void heap_errors_add(struct heap_errors *errors, struct snapshot *snapshot);
void heap_errors_free(struct heap_errors *errors);

/* Repeats count too. */
uint64_t heap_errors_total(const struct heap_errors *errors);

void heap_errors_print(const struct heap_errors *errors, FILE *out);
json_t *heap_errors_json(const struct heap_errors *errors, struct call_stacks *names);

/* For a page: { title, stacks: [{ heading, frames }] }, in the terminal's words. */
json_t *heap_error_as_printed(const struct heap_error *error, struct call_stacks *names);

#endif
