/* What the loaded objects ask of libgc. A constructor may walk their list: it runs under the
 * loader's lock, or before there is a second thread. */
#include "base/message.h"
#include "libgc/handover.h"
#include "libgc/layer.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_LIKE_THE_LOADER = 127, LIST_BYTES = 512 };

struct imports {
    const Elf64_Rela *calls;
    size_t count;
    const Elf64_Sym *symbols;
    const char *names;
};

/* The loader makes these addresses absolute, except where the dynamic section is read-only. */
static const void *table_address(const struct link_map *object, const Elf64_Dyn *entry)
{
    uintptr_t address = entry->d_un.d_ptr;
    return (const void *)(address < object->l_addr ? address + object->l_addr : address);
}

static struct imports imports_of(const struct link_map *object)
{
    struct imports imports = { 0 };
    for (const Elf64_Dyn *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_JMPREL)
            imports.calls = table_address(object, entry);
        else if (entry->d_tag == DT_PLTRELSZ)
            imports.count = entry->d_un.d_val / sizeof *imports.calls;
        else if (entry->d_tag == DT_SYMTAB)
            imports.symbols = table_address(object, entry);
        else if (entry->d_tag == DT_STRTAB)
            imports.names = table_address(object, entry);
    }
    if (!imports.calls || !imports.symbols || !imports.names)
        imports.count = 0;
    return imports;
}

static bool is_missing(const Elf64_Sym *symbol, const char *name)
{
    return symbol->st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) == STB_GLOBAL &&
           strncmp(name, "GC_", 3) == 0 && !dlsym(RTLD_DEFAULT, name);
}

static bool report_missing(const struct link_map *object)
{
    struct imports imports = imports_of(object);
    char list[LIST_BYTES] = "";
    size_t length = 0;
    for (size_t i = 0; i < imports.count && length < sizeof list; i++) {
        const Elf64_Sym *symbol = &imports.symbols[ELF64_R_SYM(imports.calls[i].r_info)];
        const char *name = imports.names + symbol->st_name;
        if (is_missing(symbol, name))
            length += (size_t)snprintf(list + length, sizeof list - length, "%s%s",
                                       length ? ", " : "", name);
    }
    if (length)
        message_print("%s needs the system's libgc, because Besom's libgc.so.1 lacks %s",
                      object->l_name[0] ? object->l_name : "this program", list);
    return length;
}

/* The loader itself refuses a program that lacks a variable, or that binds at once. Any other would
 * die at its first call of a missing function, with its work half done. */
void clients_refuse_missing(void)
{
    bool any = false;
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next)
        any |= report_missing(object);
    if (any)
        _exit(EXIT_LIKE_THE_LOADER);
}

bool clients_exist(void)
{
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
        const char *names = imports_of(object).names;
        for (const Elf64_Dyn *entry = object->l_ld; names && entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == DT_NEEDED && strcmp(names + entry->d_un.d_val, LIBGC_SONAME) == 0)
                return true;
    }
    return false;
}
