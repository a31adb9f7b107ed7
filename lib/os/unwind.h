/* Walking up a stack by its call frame information. It follows only the stack and frame pointers,
 * takes no lock, and gives up on anything unusual, signal frames included. */
#ifndef BESOM_OS_UNWIND_H
#define BESOM_OS_UNWIND_H

#include "arch/frame.h"
#include "glibc/glibc.h"

enum unwind_result { UNWIND_STEPPED, UNWIND_OUTERMOST, UNWIND_UNKNOWN };

/* Moves to the caller's frame, reading nothing on the stack outside `readable`. */
enum unwind_result unwind_step(struct frame *frame, struct range readable);

/* The same, and notes which words below the caller's stack pointer are saved registers. Bit n
 * stands for the word n below, plus as many as the top 16 bits say. */
enum unwind_result unwind_step_noting(struct frame *frame, struct range readable,
                                      uint64_t *saved_words);

enum { SAVED_WORD_BITS = 48 };

static inline bool saved_words_have(uint64_t saved_words, size_t word)
{
    word -= saved_words >> SAVED_WORD_BITS;
    return word < SAVED_WORD_BITS && saved_words >> word & 1;
}

/* The base is the caller's stack pointer. An offset from it of 0 means that nothing was saved. */
struct frame_rules {
    uint64_t base_register;
    intptr_t base_offset, frame_pointer_offset, return_address_offset;
    uint64_t saved_words;
    bool is_outermost;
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
    int16_t frame_pointer_offset;       /* from there to the caller's frame pointer, or 0 */
    uint16_t return_address_words : 15; /* and down to the return address, in words */
    bool uses_frame_pointer : 1;
};

/* UNWIND_STEPPED if there is one. */
enum unwind_result unwind_find_rule(uintptr_t instruction, struct unwind_rule *rule);

/* Whether the instruction is in a function that has call frame information. */
bool unwind_covers(uintptr_t instruction);

/* For the calling thread's own stack, which it trusts. */
static inline void unwind_by_rule(struct frame *frame, struct unwind_rule rule)
{
    uintptr_t base = rule.uses_frame_pointer ? frame->frame_pointer : frame->stack_pointer;
    frame->stack_pointer = base += (uintptr_t)(intptr_t)rule.base_offset;
    intptr_t words = CALL_PUSHES_RETURN_ADDRESS ? 1 : rule.return_address_words;
    frame->instruction = return_address_unsigned(((const uintptr_t *)base)[-words]) - 1;
    if (rule.frame_pointer_offset)
        frame->frame_pointer =
            *(const uintptr_t *)(base + (uintptr_t)(intptr_t)rule.frame_pointer_offset);
}

#endif
