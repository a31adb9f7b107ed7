/* See arch/frame.h. */
#ifndef BESOM_ARCH_AARCH64_FRAME_H
#define BESOM_ARCH_AARCH64_FRAME_H

enum { DWARF_FRAME_POINTER = 29, DWARF_RETURN_ADDRESS = 30, DWARF_STACK_POINTER = 31 };

/* As `spill` in assembly.inc lays them out. */
enum { SPILLED_WORDS = 21, SPILLED_FRAME_POINTER = 20 };

#define CALL_PUSHES_RETURN_ADDRESS false

/* That of libunwind 1.8 cuts stacks short, and with signed return addresses opens files at each
 * call. */
#define LIBUNWIND_BACKTRACE_WORKS false

/* The hint is xpaclri, which does nothing on a processor that signs nothing. */
static inline uintptr_t return_address_unsigned(uintptr_t address)
{
    register uintptr_t link __asm__("x30") = address;
    __asm__("hint #7" : "+r"(link));
    return link;
}

/* There is no red zone. */
static inline struct frame frame_of_context(const ucontext_t *context)
{
    const mcontext_t *state = &context->uc_mcontext;
    return (struct frame){ state->pc, state->sp, state->regs[DWARF_FRAME_POINTER], state->sp,
                           state->regs[DWARF_RETURN_ADDRESS] };
}

#endif
