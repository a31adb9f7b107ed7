#include "leaks/modules.h"

#include "arch/processor.h"
#include "arch/syscall.h"
#include "os/mapped_file.h"
#include "os/metadata.h"
#include "os/unwind.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

static struct module **modules;       /* by number */
static _Atomic uint32_t count;        /* publishes them */
static _Atomic unsigned replacements; /* read without the lock */
static uint32_t last_found;

uint32_t modules_count(void)
{
    return count;
}

const struct module *module_at(uint32_t number)
{
    return modules[number];
}

unsigned modules_replacements(void)
{
    return replacements;
}

static void read_build_id(struct snapshot_module *module, const Elf64_Phdr *segment)
{
    size_t alignment = size_max(segment->p_align, sizeof(Elf64_Word));
    uintptr_t end = module->bias + segment->p_vaddr + segment->p_filesz;
    for (uintptr_t at = module->bias + segment->p_vaddr; at + sizeof(Elf64_Nhdr) <= end;) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)at;
        uintptr_t contents = align_up((uintptr_t)(note + 1) + note->n_namesz, alignment);
        at = align_up(contents + note->n_descsz, alignment);
        if (at <= end && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
            memcmp(note + 1, "GNU", sizeof "GNU") == 0 &&
            note->n_descsz <= sizeof module->build_id) {
            module->build_id_size = note->n_descsz;
            memcpy(module->build_id, (const void *)contents, note->n_descsz);
        }
    }
}

/* The loader may list the main program's segments one by one, so its start says nothing. */
static const Elf64_Phdr *segments_of(const struct code_object *object, size_t *segment_count)
{
    if (!object->map->l_name[0]) {
        *segment_count = getauxval(AT_PHNUM);
        return (const Elf64_Phdr *)getauxval(AT_PHDR);
    }
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)object->start;
    bool is_whole = memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
                    header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) <= PAGE_BYTES;
    *segment_count = is_whole ? header->e_phnum : 0;
    return (const Elf64_Phdr *)(object->start + header->e_phoff);
}

static struct snapshot_module describe(const struct code_object *object, size_t *tls_bytes)
{
    struct snapshot_module module = { .start = align_down(object->start, PAGE_BYTES),
                                      .end = object->end,
                                      .bias = object->map->l_addr,
                                      .flags = object->map->l_name[0] ? 0 : SNAPSHOT_MAIN_PROGRAM };
    size_t segment_count;
    const Elf64_Phdr *segment = segments_of(object, &segment_count);
    for (; segment_count > 0; segment_count--, segment++) {
        uintptr_t start = module.bias + segment->p_vaddr;
        if (segment->p_type == PT_LOAD) {
            module.start = size_min(module.start, align_down(start, PAGE_BYTES));
            module.end = size_max(module.end, start + segment->p_memsz);
        } else if (segment->p_type == PT_NOTE) {
            read_build_id(&module, segment);
        } else if (segment->p_type == PT_TLS) {
            *tls_bytes = segment->p_memsz + segment->p_align;
        }
    }
    return module;
}

static struct range first_pages_of(const struct code_object *object)
{
    size_t segment_count;
    const Elf64_Phdr *segment = segments_of(object, &segment_count);
    for (; segment_count > 0; segment_count--, segment++) {
        uintptr_t start = object->map->l_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD)
            return (struct range){ align_down(start, PAGE_BYTES),
                                   align_up(start + segment->p_filesz, PAGE_BYTES) };
    }
    return (struct range){ object->start, object->end };
}

/* What has replaced a removed file may be the same build, but only a build id can show that. */
static const char *path_of(const struct code_object *object, bool has_build_id)
{
    char *path = mapped_file_path(first_pages_of(object));
    if (!path)
        return object->map->l_name;
    char *ending = path + size_excess(strlen(path), strlen(MAPPED_FILE_REMOVED));
    if (has_build_id && strcmp(ending, MAPPED_FILE_REMOVED) == 0)
        *ending = '\0';
    return path;
}

static bool is_loaded(const struct module *module)
{
    return !(module->description.flags & SNAPSHOT_UNLOADED);
}

static void retire_overlapping(const struct snapshot_module *newcomer)
{
    for (uint32_t number = 1; number <= count; number++) {
        struct snapshot_module *old = &modules[number]->description;
        if (is_loaded(modules[number]) && old->start < newcomer->end &&
            newcomer->start < old->end) {
            old->flags |= SNAPSHOT_UNLOADED;
            replacements++;
        }
    }
}

static uint32_t add(const struct code_object *object)
{
    if (!modules)
        modules = metadata_allocate((MODULES_MOST + 1) * sizeof(struct module *));
    if (!modules || count == MODULES_MOST)
        return 0;
    const char *name = object->map->l_name;
    struct module head = { 0 };
    head.description = describe(object, &head.tls_bytes);
    const char *path = path_of(object, head.description.build_id_size);
    struct module *module = metadata_allocate(sizeof head + strlen(path) + 1 + strlen(name) + 1);
    if (!module)
        return 0;
    *module = head;
    module->loader_name = memcpy(stpcpy(module->path, path) + 1, name, strlen(name) + 1);
    retire_overlapping(&module->description);
    modules[count + 1] = module;
    return ++count;
}

static bool is_same(const struct module *module, const struct code_object *object)
{
    return module->description.bias == object->map->l_addr && is_loaded(module) &&
           strcmp(module->loader_name, object->map->l_name) == 0;
}

uint32_t modules_find(uintptr_t address)
{
    struct code_object object = glibc_find_object(address);
    if (!object.map)
        return 0;
    if (last_found && is_same(modules[last_found], &object))
        return last_found;
    for (last_found = 1; last_found <= count; last_found++)
        if (is_same(modules[last_found], &object))
            return last_found;
    return last_found = add(&object);
}

void modules_fence_unloaded(void)
{
    for (uint32_t number = 1; number <= count; number++) {
        struct snapshot_module *module = &modules[number]->description;
        if (!is_loaded(modules[number]) || glibc_find_object(module->end - 1).start)
            continue;
        module->flags |= SNAPSHOT_UNLOADED;
        long placed = raw_syscall(SYS_mmap, module->start, module->end - module->start, PROT_NONE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
        replacements += placed != (long)module->start;
    }
}
