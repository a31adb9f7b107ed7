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

static inline uint64_t signal_bit(int number)
{
    return (uint64_t)1 << (number - 1);
}

static inline uint64_t signal_mask_block(uint64_t signals)
{
    uint64_t previous = 0;
    raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, &signals, &previous, sizeof signals);
    return previous;
}

/* For a thread that may wait for a lock, and so must still be stoppable. */
static inline uint64_t signal_mask_block_all_but(int number)
{
    return signal_mask_block(~signal_bit(number));
}

static inline void signal_mask_restore(uint64_t mask)
{
    raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

#endif
