/* Holding off the program's signal handlers, which must not run inside the collector. */
#ifndef BESOM_OS_SIGNAL_MASK_H
#define BESOM_OS_SIGNAL_MASK_H

#include "arch/syscall.h"

#include <signal.h>
#include <stdint.h>

/* Blocks every signal, those that glibc reserves too, and returns the mask to restore. */
static inline uint64_t signal_mask_block_all(void)
{
    uint64_t all = UINT64_MAX;
    uint64_t previous = 0;
    raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &previous, sizeof all);
    return previous;
}

/* The same for a thread that may wait for a lock, and so must still be stoppable. */
static inline uint64_t signal_mask_block_all_but(int number)
{
    uint64_t others = ~((uint64_t)1 << (number - 1));
    uint64_t previous = 0;
    raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, &others, &previous, sizeof others);
    return previous;
}

static inline void signal_mask_restore(uint64_t mask)
{
    raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

#endif
