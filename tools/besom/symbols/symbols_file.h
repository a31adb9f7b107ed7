/* Opens the very build of an ELF file that a process ran, with its separate debug file. */
#ifndef BESOM_COMMAND_SYMBOLS_FILE_H
#define BESOM_COMMAND_SYMBOLS_FILE_H

#include "symbols/symbols.h"

#include <elfutils/libdwfl.h>

struct elf_file {
    Dwfl *session;       /* for dwfl_end */
    Dwfl_Module *module; /* NULL if the file could not be had */
    uint64_t start;      /* libdw's address for the first byte */
    const char *problem; /* why there is no module, if a file was to be expected */
};

struct elf_file elf_file_open(const struct module_identity *identity);

/* For a module in which libdw finds no DWARF: what is there but cannot be used, or NULL if there is
 * nothing. The caller frees it. */
char *elf_file_explain_no_dwarf(const struct elf_file *file);

#endif
