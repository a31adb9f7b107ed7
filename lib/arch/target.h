/* The one place that asks which architecture this is. Each header in this folder says what the rest
 * of Besom may rely on, and includes its namesake from the architecture's folder. */
#ifndef BESOM_ARCH_TARGET_H
#define BESOM_ARCH_TARGET_H

#define ARCH_QUOTED(path) #path

/* clang-format off */
#if defined __x86_64__ && defined __LP64__
#define OF_ARCH(header) ARCH_QUOTED(arch/x86_64/header)
#elif defined __AARCH64EL__ && defined __LP64__
#define OF_ARCH(header) ARCH_QUOTED(arch/aarch64/header)
#else
#error "Besom needs x86-64 or little-endian AArch64"
#endif
/* clang-format on */

#endif
