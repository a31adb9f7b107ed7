/* Allocation stacks with names. Those that read the same are one object, whichever process or
 * snapshot they came from, so a pointer identifies an allocation site. */
#ifndef BESOM_COMMAND_CALL_STACK_H
#define BESOM_COMMAND_CALL_STACK_H

#include "symbols/symbols.h"

#include <jansson.h>
#include <stdio.h>

struct return_address {
    struct symbol_module *module; /* NULL if it is in none */
    uint64_t address;
};

struct call_stack {
    size_t number;         /* counts from 0, in the order of their first appearance */
    const char *allocator; /* such as "calloc"; NULL if no stack was recorded */
    size_t count;
    const struct frame *frames[]; /* innermost first, inlined ones included */
};

/* Starts as { symbols_new() }. */
struct call_stacks {
    struct symbols *symbols;
    size_t count;
    void *stacks, *frame_objects; /* search trees */
};

/* Ends the symbols too. */
void call_stacks_free(struct call_stacks *table);

/* `allocator` must outlive the table. */
const struct call_stack *call_stacks_find(struct call_stacks *table, const char *allocator,
                                          const struct return_address *calls, size_t count);

/* An array of { function, short_function, file, line, module, offset, inlined }, with "" or 0 for
 * the unknown. */
json_t *call_stack_json(struct call_stacks *table, const struct call_stack *stack);

/* One line for a flame graph, such as "main;parse;malloc 40". */
void call_stack_write_folded(const struct call_stack *stack, uint64_t weight, FILE *out);

/* One frame a line, as far as main. */
void call_stack_print(const struct call_stack *stack, FILE *out);

/* The first frame outside the C, C++ and Rust standard libraries, or NULL without frames. */
const struct frame *call_stack_caller(const struct call_stack *stack);

/* Takes a C++ function with or without its scope and parameters. */
bool call_stack_has_function(const struct call_stack *stack, const char *name);

/* 0 for frames that read the same. */
int compare_frames(const struct frame *first, const struct frame *second);

bool frame_is_main(const struct frame *frame);

/* "parse" or "libfoo.so+0x1234": in full for programs, shortened for people, and shortened with
 * "at parser.c:12". The caller frees them. */
char *frame_name(const struct frame *frame);
char *frame_short_name(const struct frame *frame);
char *frame_describe(const struct frame *frame);

/* What a report says of such a process. */
#define LACKED_LIBUNWIND                                                            \
    "could not load libunwind, which is missing or forbidden by a seccomp filter, " \
    "so its stacks stop at signal handlers and unusual frames."

#endif
