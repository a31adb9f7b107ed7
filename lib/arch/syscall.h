/* System calls that bypass libc. They leave errno alone, are no cancellation points, need no TLS
 * and cannot re-enter a function that Besom interposes. A failure is a negative error number. */
#ifndef BESOM_ARCH_SYSCALL_H
#define BESOM_ARCH_SYSCALL_H

#include "arch/target.h"

#include <linux/audit.h>
#include <sys/syscall.h>

static inline long raw_syscall6(long number, long first, long second, long third, long fourth,
                                long fifth, long sixth);

/* It also gives SYSCALL_ARCHITECTURE, which is how a seccomp filter sees these calls; and numbers
 * such as SYSCALL_POLL for the calls that not every architecture has, negative if this lacks one.
 */
#include OF_ARCH(syscall.h)

#define RAW_SYSCALL_PADDED(number, a, b, c, d, e, f, ...) \
    raw_syscall6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* raw_syscall(SYS_name, arguments...) takes up to six integers or pointers. */
#define raw_syscall(...) RAW_SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

#endif
