/* See arch/processor.h. */
#ifndef BESOM_ARCH_AARCH64_PROCESSOR_H
#define BESOM_ARCH_AARCH64_PROCESSOR_H

#define ARCH_NAME "AArch64"
#define ARCH_MACHINE "aarch64"
#define ARCH_DEBIAN_NAME "arm64"
#define ARCH_ELF_MACHINE EM_AARCH64

#define PAGE_SHIFT (processor_page_shift())
#define PAGE_BYTES_MOST ((size_t)65536)
#define ADDRESS_BITS_LEAST 39
#define ADDRESS_BITS_MOST 52
#define THREAD_LOCALS_FOLLOW_DESCRIPTOR true

/* 0 until it is first needed, which may be before any constructor. Whoever sets it, it is the same
 * and publishes nothing. */
extern unsigned char known_page_shift __attribute__((visibility("hidden")));
unsigned processor_learn_page_shift(void) __attribute__((cold));

static inline unsigned processor_page_shift(void)
{
    unsigned shift = __atomic_load_n(&known_page_shift, __ATOMIC_RELAXED);
    return __builtin_expect(shift != 0, 1) ? shift : processor_learn_page_shift();
}

static inline uintptr_t processor_untag(uintptr_t pointer)
{
    return pointer & UINTPTR_MAX >> 8;
}

/* `yield` takes no time on most cores. */
static inline void processor_relax(void)
{
    __asm__ volatile("isb");
}

/* glibc does not publish the secret here, so it is worked out from a jmp_buf. */
struct scrambling {
    uintptr_t guard;
    unsigned rotation; /* leftward, after the secret is mixed in */
    bool is_understood;
};

struct scrambling processor_scrambling(void);

static inline uintptr_t rotate_left(uintptr_t word, unsigned bits)
{
    return word << (bits & 63) | word >> (-bits & 63);
}

static inline bool processor_understands_setjmp(void)
{
    return processor_scrambling().is_understood;
}

static inline uintptr_t processor_pointer_guard(void)
{
    return processor_scrambling().guard;
}

static inline uintptr_t processor_mangle(uintptr_t pointer, uintptr_t guard)
{
    return rotate_left(pointer ^ guard, processor_scrambling().rotation);
}

static inline uintptr_t processor_demangle(uintptr_t word, uintptr_t guard)
{
    return rotate_left(word, -processor_scrambling().rotation) ^ guard;
}

#endif
