/* Small facts about x86-64 and about glibc on it. */
#ifndef BESOM_ARCH_PROCESSOR_H
#define BESOM_ARCH_PROCESSOR_H

#include <stddef.h>
#include <stdint.h>

#define PAGE_SHIFT 12
#define PAGE_BYTES ((size_t)1 << PAGE_SHIFT)
#define HUGE_PAGE_BYTES ((size_t)2 << 20)
#define CACHE_LINE_BYTES 64

/* The bits of a word that can be a user address. Programs keep tags in the others. */
#define ADDRESS_MASK (((uintptr_t)1 << 47) - 1)

/* Tells the processor that this is a spin loop. */
static inline void processor_relax(void)
{
    __builtin_ia32_pause();
}

/* The secret that glibc mixes into the registers that setjmp saves. */
static inline uintptr_t processor_pointer_guard(void)
{
    uintptr_t guard;
    __asm__("mov %%fs:0x30, %0" : "=r"(guard));
    return guard;
}

static inline uintptr_t processor_mangle(uintptr_t pointer, uintptr_t guard)
{
    pointer ^= guard;
    return pointer << 17 | pointer >> 47;
}

static inline uintptr_t processor_demangle(uintptr_t word, uintptr_t guard)
{
    return (word >> 17 | word << 47) ^ guard;
}

#endif
