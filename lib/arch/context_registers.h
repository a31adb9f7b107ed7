/* Which registers of a signal's context can matter to a thread that waits in a system call. */
#ifndef BESOM_ARCH_CONTEXT_REGISTERS_H
#define BESOM_ARCH_CONTEXT_REGISTERS_H

#include "arch/signal_context.h"

/* Those that a call preserves. Bit n is the word n below the end of context_general_state. */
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

#endif
