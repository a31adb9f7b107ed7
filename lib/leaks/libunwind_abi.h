/* The little that Besom uses of libunwind.so.8, which it loads at run time. The header of that is
 * for one architecture, and a cross compiler comes without it. tests/unit compares the two. */
#ifndef BESOM_LEAKS_LIBUNWIND_ABI_H
#define BESOM_LEAKS_LIBUNWIND_ABI_H

#include "arch/frame.h"
#include "arch/processor.h"

#define LIBUNWIND "libunwind.so.8"

/* The prefixes of its names: of those for any process, and of those for this one alone. */
#define LIBUNWIND_ANY "_U" ARCH_MACHINE "_"
#define LIBUNWIND_LOCAL "_UL" ARCH_MACHINE "_"

enum {
    LIBUNWIND_CACHE_NONE = 0,
    LIBUNWIND_INVALID = 8,
    LIBUNWIND_INSTRUCTION = DWARF_RETURN_ADDRESS,
};

/* At least as large as the real one. It starts from a ucontext_t. */
struct libunwind_cursor {
    _Alignas(16) uintptr_t opaque[512];
};

/* The start of a longer table. */
struct libunwind_accessors {
    void *unused[3];
    int (*access_memory)(void *space, uintptr_t address, uintptr_t *value, int is_write,
                         void *cursor);
};

#endif
