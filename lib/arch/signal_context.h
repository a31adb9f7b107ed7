/* Signal actions and signal frames as the kernel sees them. */
#ifndef BESOM_ARCH_SIGNAL_CONTEXT_H
#define BESOM_ARCH_SIGNAL_CONTEXT_H

#include "arch/target.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

/* A stub passes all three arguments to every handler, but `info` is filled only for SA_SIGINFO. */
typedef void signal_handler(int number, siginfo_t *info, void *context);

/* What rt_sigaction takes, which is not libc's struct sigaction. */
struct kernel_action {
    signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

#define KERNEL_ACTION_HAS_RESTORER 0x04000000UL

/* Where a handler that was installed without libc returns to. */
void sigaction_restorer(void);

static inline uintptr_t context_instruction(const ucontext_t *context);
static inline uintptr_t context_stack_pointer(const ucontext_t *context);

/* The general registers, the stack pointer among them. Bit n of CONTEXT_PRESERVED_WORDS is set if a
 * call preserves the word n below their end. */
static inline const void *context_general_state(const ucontext_t *context, size_t *size);

/* The floating-point and vector registers; and those of them that a call preserves, or NULL. */
static inline const void *context_vector_state(const ucontext_t *context, size_t *size);
static inline const void *context_preserved_vector_state(const ucontext_t *context, size_t *size);

/* Whether the thread has just returned from a system call, or may be about to restart one. */
static inline bool context_is_at_system_call(const ucontext_t *context);

/* If the context is about to restart a system call, marks it so. The next signal finds the mark, if
 * it comes before the restart. */
static inline void context_mark_restart(ucontext_t *context);
static inline bool context_has_restart_mark(const ucontext_t *context);

/* After that: whether the signal came during a system call, or just as one returned. */
static inline bool context_is_in_call(const ucontext_t *context);

/* Of a call that is about to restart. The last makes it fail with EINTR instead. */
static inline long context_call_number(const ucontext_t *context);
static inline long context_call_first_argument(const ucontext_t *context);
static inline void context_interrupt_call(ucontext_t *context);

#include OF_ARCH(signal_context.h)

#endif
