/* A system call that no preloaded library can see, as a language runtime makes them. */
#ifndef INLINE_CALL_H
#define INLINE_CALL_H

#include <stddef.h>
#include <sys/syscall.h>

/* The fifth argument is 0. */
static inline long inline_call(long number, long first, const void *second, void *third,
                               long fourth)
{
#ifdef __aarch64__
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x3 __asm__("x3") = fourth,
                     x4 __asm__("x4") = 0;
    register const void *x1 __asm__("x1") = second, *x2 __asm__("x2") = third;

    __asm__ volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4) : "memory");
    return x0;
#else
    register long r10 __asm__("r10") = fourth, r8 __asm__("r8") = 0;

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8)
                     : "rcx", "r11", "memory");
    return number;
#endif
}

#endif
