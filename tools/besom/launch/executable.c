#include "launch/executable.h"

#include "arch/processor.h"
#include "base/options.h"
#include "support/support.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

/* Preloading replaces these allocators' malloc, but not their own functions or operator new. */
static const struct allocator {
    const char *name, *library, *function;
} allocators[] = {
    { "jemalloc", "libjemalloc", "mallocx" },
    { "tcmalloc", "libtcmalloc", "tc_malloc" },
    { "mimalloc", "libmimalloc", "mi_malloc" },
};

static const char *const sanitizers[] = { "libasan.", "liblsan.", "libtsan.", "libclang_rt.asan" };

#define OPERATOR_NEW "_Znwm"

/* A section that is an array, and whose entries name strings in another. */
struct table {
    Elf *elf;
    Elf_Data *entries; /* NULL if the file has no such section */
    size_t strings;
};

static struct table find_table(Elf *elf, Elf64_Word type)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, &header) && header.sh_type == type)
            return (struct table){ elf, elf_getdata(section, NULL), header.sh_link };
    }
    return (struct table){ 0 };
}

static const char *string_at(struct table table, size_t offset)
{
    const char *string = elf_strptr(table.elf, table.strings, offset);
    return string ? string : "";
}

static bool has_symbol(struct table symbols, const char *name, bool defined)
{
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(symbols.entries, index, &symbol); index++) {
        if (strcmp(string_at(symbols, symbol.st_name), name) == 0)
            return (symbol.st_shndx != SHN_UNDEF) == defined;
    }
    return false;
}

static bool has_entry(struct table dynamic, Elf64_Sxword tag, const char *prefix)
{
    GElf_Dyn entry;
    for (int index = 0; gelf_getdyn(dynamic.entries, index, &entry); index++) {
        if (entry.d_tag == tag && starts_with(string_at(dynamic, entry.d_un.d_val), prefix))
            return true;
    }
    return false;
}

static bool bytes_contain(Elf *elf, size_t offset, size_t size, const char *text)
{
    size_t file_size = 0;
    const char *file = elf_rawfile(elf, &file_size);
    return offset < file_size &&
           memmem(file + offset, size_min(size, file_size - offset), text, strlen(text));
}

static void describe_loader(Elf *elf, struct table dynamic, struct executable *executable)
{
    GElf_Phdr segment;
    for (int index = 0; gelf_getphdr(elf, index, &segment); index++) {
        if (segment.p_type == PT_INTERP) {
            executable->other_libc =
                !bytes_contain(elf, segment.p_offset, segment.p_filesz, "ld-linux");
            return;
        }
    }
    /* The loader itself can be run as a program, and names no loader either. */
    executable->is_static = !has_entry(dynamic, DT_SONAME, "ld-linux");
}

static void describe_allocators(Elf *elf, struct table dynamic, struct executable *executable)
{
    struct table symbols = find_table(elf, SHT_DYNSYM);
    executable->defines_malloc = has_symbol(symbols, "malloc", true);
    /* A stripped program keeps none of Besom's symbols, but it keeps this string. */
    executable->contains_besom = (executable->defines_malloc || executable->is_static) &&
                                 bytes_contain(elf, 0, SIZE_MAX, OPTIONS_FIRST_PROCESS_VARIABLE);
    for (size_t index = 0; index < COUNT_OF(sanitizers); index++)
        executable->has_sanitizer |= has_entry(dynamic, DT_NEEDED, sanitizers[index]);
    for (size_t index = 0; index < COUNT_OF(allocators); index++) {
        const struct allocator *other = &allocators[index];
        if (has_entry(dynamic, DT_NEEDED, other->library) &&
            (has_symbol(symbols, other->function, false) ||
             has_symbol(symbols, OPERATOR_NEW, false)))
            executable->other_allocator = other->name;
    }
}

struct executable executable_describe(const char *path)
{
    struct executable executable = { 0 };
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return executable;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    GElf_Ehdr header;
    if (gelf_getehdr(elf, &header)) {
        struct table dynamic = find_table(elf, SHT_DYNAMIC);
        executable.other_architecture =
            header.e_machine != ARCH_ELF_MACHINE || gelf_getclass(elf) != ELFCLASS64;
        describe_loader(elf, dynamic, &executable);
        describe_allocators(elf, dynamic, &executable);
    }
    elf_end(elf);
    close(file);
    return executable;
}

void executable_visit_symbols(const char *path, const char *prefix, bool only_defined,
                              void (*visit)(const char *name, void *context), void *context)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    struct table symbols = find_table(elf, SHT_DYNSYM);
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(symbols.entries, index, &symbol); index++) {
        const char *name = string_at(symbols, symbol.st_name);
        bool is_required = !only_defined && GELF_ST_BIND(symbol.st_info) != STB_WEAK;
        if ((symbol.st_shndx != SHN_UNDEF || is_required) && starts_with(name, prefix))
            visit(name, context);
    }
    elf_end(elf);
    close(file);
}
