/* What an ELF file says about where its memory comes from. */
#ifndef BESOM_COMMAND_EXECUTABLE_H
#define BESOM_COMMAND_EXECUTABLE_H

#include <stdbool.h>

struct executable {
    bool other_architecture;
    bool other_libc;
    bool is_static;
    bool has_sanitizer;
    bool defines_malloc;
    bool contains_besom;         /* linked with libbesom.a */
    const char *other_allocator; /* one that it reaches other than through malloc, or NULL */
};

/* All false for a file that is unreadable or not ELF. */
struct executable executable_describe(const char *path);

/* Visits the dynamic symbols whose names have the prefix, but for weak references. */
void executable_visit_symbols(const char *path, const char *prefix, bool only_defined,
                              void (*visit)(const char *name, void *context), void *context);

#endif
