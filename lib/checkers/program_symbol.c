#include "checkers/program_symbol.h"

#include "arch/syscall.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* NULL unless so many items lie there, aligned as ELF's tables are. */
static const void *table_in(struct range file, uint64_t offset, uint64_t count, size_t item_size)
{
    size_t size = range_size(file);
    bool fits = offset <= size && count <= (size - offset) / item_size;
    return fits && (item_size == 1 || offset % 8 == 0) ? (const void *)(file.start + offset) : NULL;
}

/* The file may be the loader's, or an emulator's. */
static bool is_main_program(struct range file, const Elf64_Ehdr *header)
{
    size_t count = getauxval(AT_PHNUM);
    const Elf64_Phdr *segments = table_in(file, header->e_phoff, count, sizeof *segments);
    return segments && memcmp(segments, (void *)getauxval(AT_PHDR), count * sizeof *segments) == 0;
}

/* One of hidden visibility has become local, so those count too. */
static uintptr_t search_table(struct range file, const Elf64_Shdr *table, const Elf64_Shdr *strings,
                              const char *name)
{
    size_t count = table->sh_size / sizeof(Elf64_Sym);
    size_t size = strlen(name) + 1;
    const Elf64_Sym *symbols = table_in(file, table->sh_offset, count, sizeof *symbols);
    const char *names = table_in(file, strings->sh_offset, strings->sh_size, 1);
    for (size_t i = 0; symbols && names && i < count; i++) {
        if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC && symbols[i].st_shndx != SHN_UNDEF &&
            symbols[i].st_name + size <= strings->sh_size &&
            memcmp(names + symbols[i].st_name, name, size) == 0)
            return symbols[i].st_value;
    }
    return 0;
}

static uintptr_t search_file(struct range file, const char *name)
{
    const Elf64_Ehdr *header = table_in(file, 0, 1, sizeof *header);
    if (!header || !is_main_program(file, header))
        return 0;
    const Elf64_Shdr *sections = table_in(file, header->e_shoff, header->e_shnum, sizeof *sections);
    uintptr_t value = 0;
    for (size_t i = 0; sections && i < header->e_shnum && !value; i++)
        if (sections[i].sh_type == SHT_SYMTAB && sections[i].sh_link < header->e_shnum)
            value = search_table(file, &sections[i], &sections[sections[i].sh_link], name);
    return value ? value + (getauxval(AT_ENTRY) - header->e_entry) : 0;
}

uintptr_t program_function_named(const char *name)
{
    long file = raw_syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/exe", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    struct stat status = { 0 };
    raw_syscall(SYS_fstat, file, &status);
    long start = raw_syscall(SYS_mmap, 0, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    raw_syscall(SYS_close, file);
    if (start < 0)
        return 0;
    uintptr_t address =
        search_file((struct range){ (uintptr_t)start, (uintptr_t)(start + status.st_size) }, name);
    raw_syscall(SYS_munmap, start, status.st_size);
    return address;
}
