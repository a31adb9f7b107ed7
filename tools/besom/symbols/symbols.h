/* Turns the addresses of one process into names, from the files that it had loaded. */
#ifndef BESOM_COMMAND_SYMBOLS_H
#define BESOM_COMMAND_SYMBOLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One ELF file, as the process had mapped it. */
struct module_identity {
    const char *path;
    const unsigned char *build_id;
    size_t build_id_size;  /* 0 if it had none */
    uint64_t load_address; /* where the first byte of the file was mapped */
};

/* The strings are the program's own bytes, so escape them on output. They live as long as the
 * `struct symbols`, and each is NULL if unknown. */
struct frame {
    const char *function;       /* demangled */
    const char *short_function; /* the same for people: see name_shorten */
    const char *mangled;        /* as the linker knows it; the same as `function` for C */
    /* Other names for it, such as `__strdup` for `strdup`, and those with a version, such as
     * `dlopen@@GLIBC_2.34`. The list ends with NULL. */
    const char *const *aliases;
    const char *file;
    unsigned line;            /* 0 if unknown */
    const char *module;       /* its path */
    const char *module_alias; /* another path: that of the link by which it was loaded, say */
    uint64_t offset; /* of the return address from the module's load address, if it has one */
    bool inlined;    /* into the next frame, which has the same address */
};

/* Innermost first. */
struct frames {
    const struct frame *items;
    size_t count;
};

struct data_symbol {
    const char *name;   /* demangled and shortened; NULL if unknown */
    const char *module; /* NULL if the address is in none */
    uint64_t offset;    /* from the name, or without one from the module's load address */
};

struct symbols;
struct symbol_module;

struct symbols *symbols_new(void);
void symbols_free(struct symbols *symbols);

/* Copies the identity. The file is opened on first use; if it is missing or is another build, one
 * warning says so and its frames get no names. Modules may overlap, as unloaded ones do. */
struct symbol_module *symbols_add_module(struct symbols *symbols,
                                         const struct module_identity *identity);

/* Copies the name by which the loader knew it. */
void symbols_set_alias(struct symbol_module *module, const char *path);

/* The call that returns to the address: at least one frame, and one more for each function that
 * was inlined there. `module` may be NULL. Answers are cached. */
struct frames symbols_of_call(struct symbols *symbols, struct symbol_module *module,
                              uint64_t return_address);

/* The global variable that holds the address. `module` may be NULL. */
struct data_symbol symbols_of_data(struct symbol_module *module, uint64_t address);

#endif
