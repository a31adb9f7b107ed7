/* A system call that no preloaded library can see, as a language runtime makes them. */
#ifndef INLINE_CALL_H
#define INLINE_CALL_H

#include <sys/syscall.h>

static inline long inline_call(long number, long first, const void *second, void *third,
                               long fourth)
{
    register long r10 __asm__("r10") = fourth;

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
}

#endif
