/* A program can use a protection key to forbid a thread to read pages that hold pointers. */
#ifndef BESOM_ARCH_PROTECTION_KEYS_H
#define BESOM_ARCH_PROTECTION_KEYS_H

#include <stdint.h>
#include <sys/platform/x86.h>

#define PROTECTION_KEYS_ALL_ALLOWED 0

/* Sets this thread's rights, and returns the ones it had. */
static inline uint32_t protection_keys_exchange(uint32_t rights)
{
    uint32_t previous = rights;
    if (CPU_FEATURE_PRESENT(OSPKE)) {
        __asm__ volatile("rdpkru" : "=a"(previous) : "c"(0) : "rdx");
        __asm__ volatile("wrpkru" : : "a"(rights), "c"(0), "d"(0) : "memory");
    }
    return previous;
}

#endif
