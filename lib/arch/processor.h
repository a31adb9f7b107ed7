/* Small facts about the processor, and about Linux and glibc on it. */
#ifndef BESOM_ARCH_PROCESSOR_H
#define BESOM_ARCH_PROCESSOR_H

#include "arch/target.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* No constant on AArch64: it lies between PAGE_BYTES_LEAST and PAGE_BYTES_MOST. */
#define PAGE_BYTES ((size_t)1 << PAGE_SHIFT)
#define PAGE_BYTES_LEAST ((size_t)4096)

/* With larger pages they are 32 or 512 MiB, too large to ask for. */
#define HUGE_PAGE_BYTES ((size_t)2 << 20)
#define HUGE_PAGES_ARE_USEFUL (PAGE_BYTES == PAGE_BYTES_LEAST)

#define CACHE_LINE_BYTES 64

/* The bits of a word that can be an address in the heap. Programs keep tags in the others. */
#define ADDRESS_MASK (((uintptr_t)1 << 47) - 1)

/* Without the bits that the processor itself ignores when the pointer is used. */
static inline uintptr_t processor_untag(uintptr_t pointer);

/* Tells the processor that this is a spin loop. */
static inline void processor_relax(void);

/* How setjmp scrambles the stack pointer that it saves, with a secret of glibc's. The others are
 * right only if the first is true. */
static inline bool processor_understands_setjmp(void);
static inline uintptr_t processor_pointer_guard(void);
static inline uintptr_t processor_mangle(uintptr_t pointer, uintptr_t guard);
static inline uintptr_t processor_demangle(uintptr_t word, uintptr_t guard);

/* It also gives the architecture's names, PAGE_SHIFT, PAGE_BYTES_MOST, the ADDRESS_BITS_LEAST and
 * ADDRESS_BITS_MOST that a kernel may offer, and THREAD_LOCALS_FOLLOW_DESCRIPTOR. */
#include OF_ARCH(processor.h)

#endif
