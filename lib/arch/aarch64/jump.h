/* See arch/jump.h. */
#ifndef BESOM_ARCH_AARCH64_JUMP_H
#define BESOM_ARCH_AARCH64_JUMP_H

/* The hint is a landing pad. The linker may use x16 and x17 on the way, but not x9. */
#define JUMP_INSTRUCTIONS(chooser) \
    "hint #34\nadrp x9, " #chooser "\nadd x9, x9, :lo12:" #chooser "\nb jump_where_chosen\n"

#define JUMP_REACH ((uintptr_t)1 << 27)

#endif
