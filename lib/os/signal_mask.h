/* Holding off the program's signal handlers, which must not run inside the collector. */
#ifndef BESOM_OS_SIGNAL_MASK_H
#define BESOM_OS_SIGNAL_MASK_H

#include "arch/syscall.h"
#include "glibc/glibc.h"

#include <signal.h>
#include <stdint.h>

/* Every signal includes those that glibc reserves. A thread that may wait for a lock which a pause
 * holds must stay stoppable, and so blocks only the program's. */
#define ALL_SIGNALS UINT64_MAX
#define PROGRAM_SIGNALS (~signal_bit(STOP_SIGNAL))

static inline uint64_t signal_bit(int number)
{
    return (uint64_t)1 << (number - 1);
}

/* Returns the mask to restore. */
static inline uint64_t signal_mask_block(uint64_t signals)
{
    uint64_t previous = 0;
    raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, &signals, &previous, sizeof signals);
    return previous;
}

static inline void signal_mask_restore(uint64_t mask)
{
    raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

#endif
