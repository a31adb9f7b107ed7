/* A stack frame, as far as walking up the stack needs it. */
#ifndef BESOM_ARCH_FRAME_H
#define BESOM_ARCH_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

/* The registers' numbers in DWARF. */
enum { DWARF_FRAME_POINTER = 6, DWARF_STACK_POINTER = 7, DWARF_RETURN_ADDRESS = 16 };

struct frame {
    uintptr_t instruction; /* inside the one that is executing, which may be a call */
    uintptr_t stack_pointer, frame_pointer;
    uintptr_t live_from; /* the lowest address on this stack that the thread is using */
};

/* spill_and_call and call_on_stack leave seven words below the return address. */
enum { SPILLED_WORDS = 7, SPILLED_FRAME_POINTER = 5 };

static inline struct frame frame_of_spill(uintptr_t spill)
{
    const uintptr_t *words = (const uintptr_t *)spill;
    return (struct frame){ words[SPILLED_WORDS] - 1, (uintptr_t)&words[SPILLED_WORDS + 1],
                           words[SPILLED_FRAME_POINTER], spill };
}

static inline struct frame frame_of_context(const ucontext_t *context)
{
    const uintptr_t red_zone_bytes = 128;
    const greg_t *registers = context->uc_mcontext.gregs;
    return (struct frame){ (uintptr_t)registers[REG_RIP], (uintptr_t)registers[REG_RSP],
                           (uintptr_t)registers[REG_RBP],
                           (uintptr_t)registers[REG_RSP] - red_zone_bytes };
}

/* False only if no instruction in the code sets the stack pointer by mov, lea or xchg, other than
 * just before the pops of an epilogue. It decodes at every offset, so it errs toward true. */
bool code_may_load_stack_pointer(const uint8_t *code, size_t size);

#endif
