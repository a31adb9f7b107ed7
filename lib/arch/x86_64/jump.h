/* See arch/jump.h. */
#ifndef BESOM_ARCH_X86_64_JUMP_H
#define BESOM_ARCH_X86_64_JUMP_H

#define JUMP_INSTRUCTIONS(chooser) "endbr64\nlea " #chooser "(%rip), %r11\njmp jump_where_chosen\n"

#define JUMP_REACH ((uintptr_t)1 << 31)

#endif
