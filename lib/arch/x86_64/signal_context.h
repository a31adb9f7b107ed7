/* See arch/signal_context.h. */
#ifndef BESOM_ARCH_X86_64_SIGNAL_CONTEXT_H
#define BESOM_ARCH_X86_64_SIGNAL_CONTEXT_H

static inline uintptr_t context_instruction(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

static inline uintptr_t context_stack_pointer(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

static inline const void *context_general_state(const ucontext_t *context, size_t *size)
{
    *size = (REG_RSP + 1) * sizeof(greg_t);
    return context->uc_mcontext.gregs;
}

/* The last bytes of the legacy area say what follows. */
static inline const void *context_vector_state(const ucontext_t *context, size_t *size)
{
    const char *state = (const char *)context->uc_mcontext.fpregs;
    struct _fpx_sw_bytes extension = { 0 };
    *size = state ? sizeof *context->uc_mcontext.fpregs : 0;
    if (state)
        memcpy(&extension, state + *size - sizeof extension, sizeof extension);
    if (extension.magic1 == FP_XSTATE_MAGIC1)
        *size = extension.xstate_size;
    return state;
}

/* To restart a call, the kernel steps back over the syscall instruction, which has left the next
 * address in rcx and the flags in r11. Executing it overwrites both, so r11 is free for a mark. */
#define SYSCALL_INSTRUCTION "\x0f\x05"
#define SYSCALL_INSTRUCTION_BYTES 2
#define RESTART_MARK ((greg_t)0x7265737461727421)
#define ARITHMETIC_FLAGS 0x8d5

static inline bool context_follows_step_back(const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    return registers[REG_RCX] == registers[REG_RIP] + SYSCALL_INSTRUCTION_BYTES;
}

static inline void context_mark_restart(ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    const char *code = (const char *)registers[REG_RIP];
    if (context_follows_step_back(context) &&
        !((registers[REG_R11] ^ registers[REG_EFL]) & ARITHMETIC_FLAGS) &&
        code[0] == SYSCALL_INSTRUCTION[0] && code[1] == SYSCALL_INSTRUCTION[1])
        registers[REG_R11] = RESTART_MARK;
}

static inline bool context_has_restart_mark(const ucontext_t *context)
{
    return context_follows_step_back(context) &&
           context->uc_mcontext.gregs[REG_R11] == RESTART_MARK;
}

static inline bool context_is_in_call(const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    return context_has_restart_mark(context) || registers[REG_RCX] == registers[REG_RIP];
}

static inline long context_call_number(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RAX];
}

static inline long context_call_first_argument(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RDI];
}

static inline void context_interrupt_call(ucontext_t *context)
{
    context->uc_mcontext.gregs[REG_RAX] = -EINTR;
    context->uc_mcontext.gregs[REG_RIP] += SYSCALL_INSTRUCTION_BYTES;
}

#define CONTEXT_WORD(name) ((uint64_t)1 << (REG_RSP + 1 - (name)))
#define CONTEXT_PRESERVED_WORDS                                              \
    (CONTEXT_WORD(REG_RBX) | CONTEXT_WORD(REG_RBP) | CONTEXT_WORD(REG_RSP) | \
     CONTEXT_WORD(REG_R12) | CONTEXT_WORD(REG_R13) | CONTEXT_WORD(REG_R14) | \
     CONTEXT_WORD(REG_R15))

/* The syscall instruction leaves the address after it in rcx. */
static inline bool context_is_at_system_call(const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    return registers[REG_RCX] == registers[REG_RIP] || context_follows_step_back(context);
}

static inline const void *context_preserved_vector_state(const ucontext_t *context, size_t *size)
{
    (void)context;
    *size = 0;
    return NULL;
}

#endif
