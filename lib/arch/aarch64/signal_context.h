/* See arch/signal_context.h. */
#ifndef BESOM_ARCH_AARCH64_SIGNAL_CONTEXT_H
#define BESOM_ARCH_AARCH64_SIGNAL_CONTEXT_H

enum { GENERAL_WORDS = 32, CALL_NUMBER_REGISTER = 8, INSTRUCTION_BYTES = 4 };

/* x19 to x29, and the stack pointer. */
#define CONTEXT_PRESERVED_WORDS ((uint64_t)0x7ff << 3 | 1 << 1)

/* In signal_context.c. */
size_t context_records_size(const ucontext_t *context);
bool is_system_call_instruction(uintptr_t address);
void restart_marks_add(const ucontext_t *context);
bool restart_marks_have(const ucontext_t *context);

static inline uintptr_t context_instruction(const ucontext_t *context)
{
    return context->uc_mcontext.pc;
}

static inline uintptr_t context_stack_pointer(const ucontext_t *context)
{
    return context->uc_mcontext.sp;
}

static inline const void *context_general_state(const ucontext_t *context, size_t *size)
{
    *size = GENERAL_WORDS * sizeof(uintptr_t);
    return context->uc_mcontext.regs;
}

static inline const void *context_vector_state(const ucontext_t *context, size_t *size)
{
    *size = context_records_size(context);
    return context->uc_mcontext.__reserved;
}

/* v8 to v15. The first record is always that of NEON. */
static inline const void *context_preserved_vector_state(const ucontext_t *context, size_t *size)
{
    const struct fpsimd_context *record = (const void *)context->uc_mcontext.__reserved;
    *size = 8 * sizeof *record->vregs;
    return record->head.magic == FPSIMD_MAGIC ? &record->vregs[8] : NULL;
}

static inline bool context_is_at_system_call(const ucontext_t *context)
{
    return is_system_call_instruction(context->uc_mcontext.pc) ||
           is_system_call_instruction(context->uc_mcontext.pc - INSTRUCTION_BYTES);
}

static inline void context_mark_restart(ucontext_t *context)
{
    restart_marks_add(context);
}

static inline bool context_has_restart_mark(const ucontext_t *context)
{
    return restart_marks_have(context) && is_system_call_instruction(context->uc_mcontext.pc);
}

static inline bool context_is_in_call(const ucontext_t *context)
{
    return context_is_at_system_call(context);
}

static inline long context_call_number(const ucontext_t *context)
{
    return (int)context->uc_mcontext.regs[CALL_NUMBER_REGISTER];
}

static inline long context_call_first_argument(const ucontext_t *context)
{
    return (long)context->uc_mcontext.regs[0];
}

static inline void context_interrupt_call(ucontext_t *context)
{
    context->uc_mcontext.regs[0] = (uint64_t)-EINTR;
    context->uc_mcontext.pc += INSTRUCTION_BYTES;
}

#endif
