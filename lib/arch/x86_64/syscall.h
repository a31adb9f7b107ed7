/* See arch/syscall.h. */
#ifndef BESOM_ARCH_X86_64_SYSCALL_H
#define BESOM_ARCH_X86_64_SYSCALL_H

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

enum {
    SYSCALL_PAUSE = SYS_pause,
    SYSCALL_POLL = SYS_poll,
    SYSCALL_SELECT = SYS_select,
    SYSCALL_EPOLL_WAIT = SYS_epoll_wait,
};

#endif
