/* A stack frame, as far as walking up the stack needs it. */
#ifndef BESOM_ARCH_FRAME_H
#define BESOM_ARCH_FRAME_H

#include "arch/target.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

struct frame {
    uintptr_t instruction; /* inside the one that is executing, which may be a call */
    uintptr_t stack_pointer, frame_pointer;
    uintptr_t live_from; /* the lowest address on this stack that the thread is using */
    uintptr_t link;      /* the register in which a call leaves its return address; 0 if unknown */
};

static inline struct frame frame_of_context(const ucontext_t *context);

/* Without the signature that it may carry on the stack. */
static inline uintptr_t return_address_unsigned(uintptr_t address);

/* It also gives the registers' numbers in DWARF, CALL_PUSHES_RETURN_ADDRESS,
 * LIBUNWIND_BACKTRACE_WORKS, and the SPILLED_WORDS that spill_and_call and call_on_stack leave
 * below the return address. */
#include OF_ARCH(frame.h)

static inline struct frame frame_of_spill(uintptr_t spill)
{
    const uintptr_t *words = (const uintptr_t *)spill;
    return (struct frame){ words[SPILLED_WORDS] - 1, (uintptr_t)&words[SPILLED_WORDS + 1],
                           words[SPILLED_FRAME_POINTER], spill, 0 };
}

/* False only if no instruction in the code sets the stack pointer from another register or from
 * memory, other than in an epilogue. It errs toward true. */
bool code_may_load_stack_pointer(const uint8_t *code, size_t size);

#endif
