/* System calls that bypass libc. They leave errno alone, are no cancellation points, need no TLS
 * and cannot re-enter a function that Besom interposes. A failure is a negative error number. */
#ifndef BESOM_ARCH_SYSCALL_H
#define BESOM_ARCH_SYSCALL_H

#include <linux/audit.h>
#include <sys/syscall.h>

/* How a seccomp filter sees these calls. */
#define SYSCALL_ARCHITECTURE AUDIT_ARCH_X86_64

static inline long raw_syscall6(long number, long first, long second, long third, long fourth,
                                long fifth, long sixth)
{
    register long r10 __asm__("r10") = fourth;
    register long r8 __asm__("r8") = fifth;
    register long r9 __asm__("r9") = sixth;
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return result;
}

#define RAW_SYSCALL_PADDED(number, a, b, c, d, e, f, ...) \
    raw_syscall6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* raw_syscall(SYS_name, arguments...) takes up to six integers or pointers. */
#define raw_syscall(...) RAW_SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

#endif
