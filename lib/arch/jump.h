/* Entry points that pass a call on by a jump, for functions that must see their caller's stack
 * and return address untouched. */
#ifndef BESOM_ARCH_JUMP_H
#define BESOM_ARCH_JUMP_H

#include "arch/target.h"

/* It gives JUMP_REACH, the bytes that one instruction can jump. */
#include OF_ARCH(jump.h)

/* Defines `symbol`, a hidden function, and `alias`, a weak public name for it. It calls
 * `chooser(const long arguments[6])` and jumps, with the same arguments, to what that returns. */
#define DEFINE_JUMP(symbol, alias, chooser)                                                        \
    __asm__(".pushsection .text\n.balign 4\n"                                                      \
            ".globl " #symbol "\n"                                                                 \
            ".hidden " #symbol "\n"                                                                \
            ".weak " #alias "\n"                                                                   \
            ".type " #symbol ", @function\n"                                                       \
            ".type " #alias ", @function\n" #symbol ":\n" #alias ":\n"                             \
            "    .cfi_startproc\n" JUMP_INSTRUCTIONS(chooser) "    .cfi_endproc\n"                 \
                                                              ".size " #symbol ", . - " #symbol    \
                                                              "\n"                                 \
                                                              ".size " #alias ", . - " #alias "\n" \
                                                              ".popsection")

#endif
