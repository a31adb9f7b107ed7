#include "leaks/crash_stack.h"

#include "arch/signal_context.h"
#include "arch/syscall.h"
#include "leaks/guarded_mapping.h"
#include "world/program_signals.h"

/* The program's handlers run there too, if they ask for a signal stack that it never made. */
#define STACK_BYTES (256 * KIB)

static struct range installed; /* set once, when Besom is loaded */

static bool is_caught_for_program(const struct kernel_action *action)
{
    return action->handler && !program_signal_unwrap(action->handler);
}

void crash_stack_install(void)
{
    stack_t present = { 0 };
    struct kernel_action action = { 0 };
    raw_syscall(SYS_sigaltstack, NULL, &present);
    raw_syscall(SYS_rt_sigaction, SIGSEGV, NULL, &action, sizeof action.mask);
    if (!(present.ss_flags & SS_DISABLE) || !is_caught_for_program(&action))
        return;
    stack_t wanted = { .ss_sp = (void *)guarded_mapping_create(STACK_BYTES),
                       .ss_size = STACK_BYTES };
    if (!wanted.ss_sp || raw_syscall(SYS_sigaltstack, &wanted, NULL) != 0)
        return;
    installed = (struct range){ (uintptr_t)wanted.ss_sp, (uintptr_t)wanted.ss_sp + STACK_BYTES };
    action.flags |= SA_ONSTACK;
    raw_syscall(SYS_rt_sigaction, SIGSEGV, &action, NULL, sizeof action.mask);
}

struct range crash_stack_range(void)
{
    return installed;
}
