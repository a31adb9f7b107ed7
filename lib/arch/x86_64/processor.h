/* See arch/processor.h. */
#ifndef BESOM_ARCH_X86_64_PROCESSOR_H
#define BESOM_ARCH_X86_64_PROCESSOR_H

#define ARCH_NAME "x86-64"
#define ARCH_MACHINE "x86_64"
#define ARCH_DEBIAN_NAME "amd64"
#define ARCH_ELF_MACHINE EM_X86_64

#define PAGE_SHIFT 12
#define PAGE_BYTES_MOST ((size_t)4096)
#define ADDRESS_BITS_LEAST 47
#define ADDRESS_BITS_MOST 47
#define THREAD_LOCALS_FOLLOW_DESCRIPTOR false

static inline uintptr_t processor_untag(uintptr_t pointer)
{
    return pointer;
}

static inline bool processor_understands_setjmp(void)
{
    return true;
}

static inline void processor_relax(void)
{
    __builtin_ia32_pause();
}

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
