/* Walking up a stack by its call frame information. It follows only the stack and frame pointers,
 * takes no lock, and gives up on anything unusual, signal frames included. */
#ifndef BESOM_ROOTS_UNWIND_H
#define BESOM_ROOTS_UNWIND_H

#include "arch/frame.h"
#include "base/compiler.h"

enum unwind_result { UNWIND_STEPPED, UNWIND_OUTERMOST, UNWIND_UNKNOWN };

/* Moves to the caller's frame, reading nothing on the stack outside `readable`. */
enum unwind_result unwind_step(struct frame *frame, struct range readable);

/* The same, and sets bit n if the word n below the caller's stack pointer is a saved register. */
enum unwind_result unwind_step_noting(struct frame *frame, struct range readable,
                                      uint64_t *saved_words);

struct code_object {
    uintptr_t start, end;
    const struct link_map *map;
    const uint8_t *index; /* .eh_frame_hdr */
};

/* The loaded object that holds the address; all zero if none does. */
struct code_object unwind_find_object(uintptr_t address);

/* Empty if Besom is part of the main program. */
struct range unwind_own_library(void);

/* The same for any two addresses in one loaded object; 0 for one in none. */
uintptr_t unwind_object_of(uintptr_t address);

#endif
