/* The symbol tables of the objects that were loaded at start-up, up to libc. Those are never
 * unloaded, so unlike dlsym this needs no lock, does not allocate, and is async-signal-safe. */
#ifndef BESOM_GLIBC_LOADED_OBJECT_H
#define BESOM_GLIBC_LOADED_OBJECT_H

#include "base/compiler.h"

#include <link.h>

struct loaded_object {
    const struct link_map *map;
    Elf64_Sym *symbols;
    const char *names;
    const Elf64_Half *versions;
    const uint32_t *gnu_hash, *classic_hash;
    bool is_besom; /* the library, or the program that it is linked into */
    bool is_libc;
};

/* Steps through the objects in the order of symbol search, from a zeroed one. False after libc. */
bool loaded_object_next(struct loaded_object *object);

bool loaded_object_find_libc(struct loaded_object *libc);

/* False if the program's malloc is another object's. */
bool loaded_object_find_besom_as_malloc(struct loaded_object *besom);

/* The default version of a symbol that the object defines, or NULL. */
Elf64_Sym *loaded_object_symbol(const struct loaded_object *object, const char *name);

/* The address that the symbol resolves to, or NULL. */
void *loaded_object_address(const struct loaded_object *object, const char *name);

/* Makes every version of the symbol that shares the default one's code resolve to `address`. */
void loaded_object_redirect(const struct loaded_object *object, const char *name,
                            uintptr_t address);

/* The memory of the symbol table. */
struct range loaded_object_symbol_table(const struct loaded_object *object);

/* Makes part of one segment of a shared library writable, or gives it back its own protection. */
bool loaded_object_set_writable(const struct loaded_object *object, struct range part,
                                bool writable);

#endif
