/* A file's ELF symbols, sorted: libdw's own look-up reads the whole table for each address. */
#ifndef BESOM_COMMAND_SYMBOLS_TABLE_H
#define BESOM_COMMAND_SYMBOLS_TABLE_H

#include <elfutils/libdwfl.h>
#include <stdbool.h>

struct elf_symbol {
    uint64_t start, end; /* first, for ranges_up_to */
    const char *name;
    bool is_local;
};

struct elf_symbols {
    struct elf_symbol *items;
    size_t count;
};

/* Functions and variables, from the dynamic symbols if there are no others. */
struct elf_symbols elf_symbols_read(Dwfl_Module *module);

/* The part of the table that names what holds the address, the most familiar name first. */
struct elf_symbols elf_symbols_at(struct elf_symbols table, uint64_t address);

#endif
