/* See arch/optional_registers.h. */
#ifndef BESOM_ARCH_X86_64_OPTIONAL_REGISTERS_H
#define BESOM_ARCH_X86_64_OPTIONAL_REGISTERS_H

#include <sys/platform/x86.h>

#define PROTECTION_KEYS_ALL_ALLOWED 0

static inline uint32_t protection_keys_exchange(uint32_t rights)
{
    uint32_t previous = rights;
    if (CPU_FEATURE_PRESENT(OSPKE)) {
        __asm__ volatile("rdpkru" : "=a"(previous) : "c"(0) : "rdx");
        __asm__ volatile("wrpkru" : : "a"(rights), "c"(0), "d"(0) : "memory");
    }
    return previous;
}

/* glibc copies memory through the upper AVX-512 registers, which most programs never touch. A
 * pointer left in one would be a root for good. */
static inline void upper_vectors_clear(void)
{
    if (CPU_FEATURE_ACTIVE(AVX512F))
        __asm__ volatile(".irp n, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31\n"
                         "vpxord %%zmm\\n, %%zmm\\n, %%zmm\\n\n"
                         ".endr" ::
                             :);
}

#endif
