/* See arch/frame.h. */
#ifndef BESOM_ARCH_X86_64_FRAME_H
#define BESOM_ARCH_X86_64_FRAME_H

enum { DWARF_FRAME_POINTER = 6, DWARF_STACK_POINTER = 7, DWARF_RETURN_ADDRESS = 16 };
enum { SPILLED_WORDS = 7, SPILLED_FRAME_POINTER = 5 };

#define CALL_PUSHES_RETURN_ADDRESS true
#define LIBUNWIND_BACKTRACE_WORKS true

static inline uintptr_t return_address_unsigned(uintptr_t address)
{
    return address;
}

static inline struct frame frame_of_context(const ucontext_t *context)
{
    const uintptr_t red_zone_bytes = 128;
    const greg_t *registers = context->uc_mcontext.gregs;
    return (struct frame){ (uintptr_t)registers[REG_RIP], (uintptr_t)registers[REG_RSP],
                           (uintptr_t)registers[REG_RBP],
                           (uintptr_t)registers[REG_RSP] - red_zone_bytes, 0 };
}

#endif
