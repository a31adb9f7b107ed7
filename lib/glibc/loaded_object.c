#include "glibc/loaded_object.h"

#include "arch/processor.h"
#include "arch/syscall.h"

#include <string.h>
#include <sys/mman.h>

/* Weak, so that the library needs no link to the dynamic loader. */
#pragma weak _r_debug

enum { VERSION_HIDDEN = 0x8000 };

/* The loader makes these addresses absolute, except where the dynamic section is read-only. */
static void *table_address(const struct link_map *map, const Elf64_Dyn *entry)
{
    uintptr_t address = entry->d_un.d_ptr;
    return (void *)(address < map->l_addr ? address + map->l_addr : address);
}

/* Returns the object's soname, or an empty string. */
static const char *describe(struct loaded_object *object, const struct link_map *map)
{
    size_t soname = 0;
    *object = (struct loaded_object){ .map = map, .is_besom = map->l_ld == _DYNAMIC };
    for (const Elf64_Dyn *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_SYMTAB)
            object->symbols = table_address(map, entry);
        else if (entry->d_tag == DT_STRTAB)
            object->names = table_address(map, entry);
        else if (entry->d_tag == DT_VERSYM)
            object->versions = table_address(map, entry);
        else if (entry->d_tag == DT_GNU_HASH)
            object->gnu_hash = table_address(map, entry);
        else if (entry->d_tag == DT_HASH)
            object->classic_hash = table_address(map, entry);
        else if (entry->d_tag == DT_SONAME)
            soname = entry->d_un.d_val;
    }
    return object->names ? object->names + soname : "";
}

bool loaded_object_next(struct loaded_object *object)
{
    if (object->is_libc || !&_r_debug)
        return false;
    for (const struct link_map *map = object->map ? object->map->l_next : _r_debug.r_map; map;
         map = map->l_next) {
        const char *soname = describe(object, map);
        object->is_libc = strcmp(soname, "libc.so.6") == 0;
        /* The kernel's own object is listed, but never searched. */
        if (strcmp(soname, "linux-vdso.so.1") != 0)
            return true;
    }
    return false;
}

bool loaded_object_find_libc(struct loaded_object *libc)
{
    *libc = (struct loaded_object){ 0 };
    while (loaded_object_next(libc))
        continue;
    return libc->is_libc;
}

/* A GNU hash table is a header, a Bloom filter, the buckets, and a word for each hashed symbol.
 * The symbols of a bucket are adjacent, and the low bit of that word marks the last. */
struct gnu_header {
    uint32_t buckets, first_symbol, filter_words, filter_shift;
    uint64_t filter[];
};

static struct range gnu_bucket(const uint32_t *table, uint32_t bucket)
{
    const struct gnu_header *header = (const void *)table;
    const uint32_t *buckets = (const void *)(header->filter + header->filter_words);
    const uint32_t *chains = buckets + header->buckets;
    size_t last = buckets[bucket];
    if (!last)
        return (struct range){ 0, 0 };
    while (!(chains[last - header->first_symbol] & 1))
        last++;
    return (struct range){ buckets[bucket], last + 1 };
}

/* The indexes of the symbols that could have this name. */
static struct range candidates(const struct loaded_object *object, const char *name)
{
    if (!object->gnu_hash || !object->gnu_hash[0])
        return (struct range){ 0, object->classic_hash ? object->classic_hash[1] : 0 };
    uint32_t hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (unsigned char)*name;
    return gnu_bucket(object->gnu_hash, hash % object->gnu_hash[0]);
}

static bool defines(const struct loaded_object *object, size_t index, const char *name)
{
    const Elf64_Sym *symbol = &object->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) != STB_LOCAL &&
           strcmp(object->names + symbol->st_name, name) == 0;
}

Elf64_Sym *loaded_object_symbol(const struct loaded_object *object, const char *name)
{
    struct range indexes = candidates(object, name);
    for (size_t index = indexes.start; index < indexes.end; index++)
        if (defines(object, index, name) &&
            !(object->versions && object->versions[index] & VERSION_HIDDEN))
            return &object->symbols[index];
    return NULL;
}

bool loaded_object_find_besom_as_malloc(struct loaded_object *besom)
{
    *besom = (struct loaded_object){ 0 };
    while (loaded_object_next(besom))
        if (loaded_object_symbol(besom, "malloc"))
            return besom->is_besom;
    return false;
}

static bool is_indirect(const Elf64_Sym *symbol)
{
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
}

void *loaded_object_address(const struct loaded_object *object, const char *name)
{
    const Elf64_Sym *symbol = loaded_object_symbol(object, name);
    if (!symbol)
        return NULL;
    uintptr_t address = object->map->l_addr + __atomic_load_n(&symbol->st_value, __ATOMIC_ACQUIRE);
    return is_indirect(symbol) ? ((void *(*)(void))address)() : (void *)address;
}

/* An indirect function is left alone: its type and its value cannot change in one step. */
void loaded_object_redirect(const struct loaded_object *object, const char *name, uintptr_t address)
{
    const Elf64_Sym *standard = loaded_object_symbol(object, name);
    if (!standard || is_indirect(standard))
        return;
    Elf64_Addr value = standard->st_value;
    struct range indexes = candidates(object, name);
    for (size_t index = indexes.start; index < indexes.end; index++)
        if (defines(object, index, name) && object->symbols[index].st_value == value)
            __atomic_store_n(&object->symbols[index].st_value, address - object->map->l_addr,
                             __ATOMIC_RELEASE);
}

struct range loaded_object_symbol_table(const struct loaded_object *object)
{
    size_t count = object->classic_hash ? object->classic_hash[1] : 0;
    for (uint32_t bucket = object->gnu_hash ? object->gnu_hash[0] : 0; bucket && !count; bucket--)
        count = gnu_bucket(object->gnu_hash, bucket - 1).end;
    return (struct range){ (uintptr_t)object->symbols, (uintptr_t)(object->symbols + count) };
}

static int segment_protection(const Elf64_Phdr *segment)
{
    return (segment->p_flags & PF_R ? PROT_READ : 0) | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
           (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

/* What the loader left the page with, or 0 if it is not the object's. */
static int protection_at(const struct loaded_object *object, uintptr_t address)
{
    uintptr_t base = object->map->l_addr;
    const Elf64_Ehdr *header = (const void *)base;
    const Elf64_Phdr *segments = (const void *)(base + header->e_phoff);
    int protection = 0;
    for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
        uintptr_t start = base + segment->p_vaddr;
        uintptr_t end = start + segment->p_memsz;
        if (segment->p_type == PT_GNU_RELRO && address >= align_down(start, PAGE_BYTES) &&
            address < align_down(end, PAGE_BYTES))
            return PROT_READ;
        if (segment->p_type == PT_LOAD && address >= start && address < end)
            protection = segment_protection(segment);
    }
    return protection;
}

bool loaded_object_set_writable(const struct loaded_object *object, struct range part,
                                bool writable)
{
    int protection = protection_at(object, part.start);
    if (!protection || protection != protection_at(object, part.end - 1))
        return false;
    uintptr_t start = align_down(part.start, PAGE_BYTES);
    return raw_syscall(SYS_mprotect, start, part.end - start,
                       protection | (writable ? PROT_WRITE : 0)) == 0;
}
