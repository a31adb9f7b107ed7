/* Finds the functions and source lines at an address in a file's DWARF. */
#ifndef BESOM_COMMAND_SYMBOLS_SOURCE_H
#define BESOM_COMMAND_SYMBOLS_SOURCE_H

#include <elfutils/libdwfl.h>

/* The strings are libdw's, and each is NULL if unknown. */
struct source_position {
    const char *name, *linkage_name; /* of the function */
    const char *file;
    const char *directory; /* where it was compiled */
    unsigned line;
};

/* The function that was compiled, then each that was inlined into the one before. */
struct source_positions {
    struct source_position *items; /* the caller frees them */
    size_t count;
};

struct source_index;

/* NULL if the module has no DWARF. */
struct source_index *source_index_new(Dwfl_Module *module);
void source_index_free(struct source_index *index);

/* What could not be read so far, or NULL. */
const char *source_index_problem(const struct source_index *index);

struct source_positions source_positions_at(struct source_index *index, uint64_t address);

#endif
