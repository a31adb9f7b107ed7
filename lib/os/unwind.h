/* Walking up a stack by its call frame information. It follows only the stack and frame pointers,
 * takes no lock, and gives up on anything unusual, signal frames included. */
#ifndef BESOM_OS_UNWIND_H
#define BESOM_OS_UNWIND_H

#include "arch/frame.h"
#include "glibc/glibc.h"

enum unwind_result { UNWIND_STEPPED, UNWIND_OUTERMOST, UNWIND_UNKNOWN };

/* Moves to the caller's frame, reading nothing on the stack outside `readable`. */
enum unwind_result unwind_step(struct frame *frame, struct range readable);

/* The same, and sets bit n if the word n below the caller's stack pointer is a saved register. */
enum unwind_result unwind_step_noting(struct frame *frame, struct range readable,
                                      uint64_t *saved_words);

/* The base is the caller's stack pointer. An offset from it of 0 means that nothing was saved. */
struct frame_rules {
    uint64_t base_register;
    intptr_t base_offset, frame_pointer_offset, return_address_offset;
    uint64_t saved_words;
};

/* Many threads wait in the same few functions. Zero it whenever code may have been unloaded. */
struct unwind_memory {
    struct unwind_recipe {
        uintptr_t instruction;
        enum unwind_result result;
        struct frame_rules rules;
    } recipes[61];
};

enum unwind_result unwind_step_recalling(struct unwind_memory *memory, struct frame *frame,
                                         struct range readable);

/* For a stack whose extent is unknown, and only to learn its calls: a function that has moved to
 * another stack is followed too. */
enum unwind_result unwind_step_asking(struct frame *frame, bool (*is_readable)(uintptr_t address));

/* How to step out of the frame of one instruction. The offsets are in bytes. */
struct unwind_rule {
    int32_t base_offset; /* from the stack or frame pointer to the caller's stack pointer */
    int16_t frame_pointer_offset; /* from there to the caller's frame pointer, or 0 */
    bool uses_frame_pointer;
};

/* UNWIND_STEPPED if there is one. */
enum unwind_result unwind_find_rule(uintptr_t instruction, struct unwind_rule *rule);

/* For the calling thread's own stack, which it trusts. */
static inline void unwind_by_rule(struct frame *frame, struct unwind_rule rule)
{
    uintptr_t base = rule.uses_frame_pointer ? frame->frame_pointer : frame->stack_pointer;
    frame->stack_pointer = base += (uintptr_t)(intptr_t)rule.base_offset;
    frame->instruction = ((const uintptr_t *)base)[-1] - 1;
    if (rule.frame_pointer_offset)
        frame->frame_pointer =
            *(const uintptr_t *)(base + (uintptr_t)(intptr_t)rule.frame_pointer_offset);
}

#endif
