/* The search looks where gdb looks. libdw's own would not say why it passed a file over, and loads
 * the debuginfod client even when there is no server to ask. */
#include "symbols/symbols_file.h"

#include "support/support.h"
#include "symbols/debug_server.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

enum { LONGEST_BUILD_ID = 64, COMPRESSED_WITH_ZSTD = 2 /* which an old elf.h lacks */ };

/* A path from a snapshot may by now be a pipe or a device, which opening would wait for. Those
 * fail with ENOEXEC. */
static int open_regular(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return -1;
    errno = ENOEXEC;
    return S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

/* A snapshot holds only the start of a very long id. */
static bool has_build_id(int descriptor, const unsigned char *wanted, size_t size)
{
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    const void *found = NULL;
    ssize_t found_size = elf_kind(elf) == ELF_K_ELF ? dwelf_elf_gnu_build_id(elf, &found) : -1;
    bool same = size ? found && found_size >= (ssize_t)size && memcmp(found, wanted, size) == 0
                     : found_size == 0;
    elf_end(elf);
    return same;
}

/* The CRC-32 that .gnu_debuglink holds. */
static uint32_t checksum_of(int descriptor)
{
    uint32_t table[256];
    for (uint32_t byte = 0; byte < COUNT_OF(table); byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xedb88320 : 0);
    }
    uint32_t sum = UINT32_MAX;
    unsigned char buffer[16 * KIB];
    ssize_t count;
    for (off_t at = 0; (count = pread(descriptor, buffer, sizeof buffer, at)) > 0; at += count) {
        for (ssize_t index = 0; index < count; index++)
            sum = sum >> 8 ^ table[(sum ^ buffer[index]) & 0xff];
    }
    return ~sum;
}

static int open_by_build_id(const unsigned char *build_id, size_t size)
{
    if (size < 2 || size > LONGEST_BUILD_ID)
        return -1;
    char digits[2 * LONGEST_BUILD_ID + 1];
    for (size_t index = 0; index < size; index++)
        snprintf(digits + 2 * index, 3, "%02x", build_id[index]);
    char *path = text_format(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", digits, digits + 2);
    int descriptor = open_regular(path);
    free(path);
    return descriptor;
}

/* What a module says about its debug file. */
struct debug_link {
    const char *name;
    uint32_t checksum;
    const unsigned char *build_id;
    size_t build_id_size;
};

static bool is_linked_file(int descriptor, const struct debug_link *link)
{
    return link->build_id_size ? has_build_id(descriptor, link->build_id, link->build_id_size)
                               : checksum_of(descriptor) == link->checksum;
}

static struct debug_link link_of(Dwfl_Module *module, const char *name, GElf_Word checksum)
{
    struct debug_link link = { .name = name, .checksum = checksum };
    GElf_Addr unused;
    int size = dwfl_module_build_id(module, &link.build_id, &unused);
    link.build_id_size = size > 0 ? (size_t)size : 0;
    return link;
}

/* Leaves in `found` the path of the file, or else of any that was there but would not do. */
static int open_by_link(const char *module_path, const struct debug_link *link, char **found)
{
    static const struct {
        const char *before, *after;
    } places[] = { { "", "" }, { "", "/.debug" }, { DEBUG_DIRECTORY, "" } };

    char real[PATH_MAX];
    if (!link->name || !realpath(module_path, real))
        return -1;
    const char *directory = dirname(real);
    for (size_t index = 0; index < COUNT_OF(places); index++) {
        char *path = text_format("%s%s%s/%s", places[index].before, directory, places[index].after,
                                 link->name);
        if (strcmp(path, module_path) == 0 || access(path, F_OK) != 0) {
            free(path);
            continue;
        }
        free(*found);
        *found = path;
        int descriptor = open_regular(path);
        if (descriptor >= 0 && is_linked_file(descriptor, link))
            return descriptor;
        if (descriptor >= 0)
            close(descriptor);
    }
    return -1;
}

static int fetch(const unsigned char *build_id, size_t size)
{
    int descriptor = debug_server_fetch(build_id, size);
    if (descriptor < 0 || has_build_id(descriptor, build_id, size))
        return descriptor;
    close(descriptor);
    return -1;
}

/* The file in which dwz has put what several debug files had in common. libdw finds a local one. */
static int fetch_common_file(Dwfl_Module *module)
{
    Dwarf_Addr bias;
    Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);
    const char *name;
    const void *build_id;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &build_id);
    return size > 0 && access(name, R_OK) != 0 ? fetch(build_id, (size_t)size) : -1;
}

static int find_debug_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                           const char *path, const char *link_name, GElf_Word checksum,
                           char **found)
{
    int descriptor =
        dwfl_build_id_find_debuginfo(module, user, name, base, path, link_name, checksum, found);
    if (descriptor >= 0)
        return descriptor;
    /* libdw calls this again for the common file, once it has the DWARF and so its bias. */
    Dwarf_Addr bias;
    dwfl_module_info(module, NULL, NULL, NULL, &bias, NULL, NULL, NULL);
    if (bias != (Dwarf_Addr)-1 && link_name && !checksum)
        return fetch_common_file(module);
    struct debug_link link = link_of(module, link_name, checksum);
    descriptor = open_by_link(name, &link, found);
    if (descriptor >= 0)
        return descriptor;
    free(*found);
    *found = NULL;
    return fetch(link.build_id, link.build_id_size);
}

/* After an upgrade, the old build's debug file may still be had, and it has all the names. */
static int open_same_build(const struct module_identity *identity, const char **problem)
{
    int descriptor = open_regular(identity->path);
    bool is_unreadable = descriptor < 0 && errno != ENOEXEC;
    const char *why = is_unreadable ? strerror(errno) : "it has changed since the program ran";
    if (descriptor >= 0) {
        if (has_build_id(descriptor, identity->build_id, identity->build_id_size))
            return descriptor;
        close(descriptor);
    }
    descriptor = open_by_build_id(identity->build_id, identity->build_id_size);
    /* The kernel's vDSO has a name but no file. */
    if (descriptor >= 0 || !strchr(identity->path, '/'))
        return descriptor;
    descriptor = fetch(identity->build_id, identity->build_id_size);
    *problem = descriptor < 0 ? why : NULL;
    return descriptor;
}

struct elf_file elf_file_open(const struct module_identity *identity)
{
    static const Dwfl_Callbacks callbacks = {
        .find_debuginfo = find_debug_file,
        .section_address = dwfl_offline_section_address,
    };
    struct elf_file file = { .session = must_have(dwfl_begin(&callbacks)) };
    int descriptor = open_same_build(identity, &file.problem);
    if (descriptor < 0)
        return file;
    file.module =
        dwfl_report_elf(file.session, identity->path, identity->path, descriptor, 0, true);
    if (!file.module) {
        file.problem = dwfl_errmsg(-1);
        close(descriptor);
        return file;
    }
    dwfl_report_end(file.session, NULL, NULL);
    dwfl_module_info(file.module, NULL, &file.start, NULL, NULL, NULL, NULL, NULL);
    return file;
}

/* NULL if it has no DWARF at all. */
static const char *explain_sections(Elf *elf)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Chdr compression;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (!starts_with(name, ".debug_info") && !starts_with(name, ".zdebug_info"))
            continue;
        return gelf_getchdr(section, &compression) && compression.ch_type == COMPRESSED_WITH_ZSTD
                   ? "it is compressed with zstd, which this libdw lacks; build with -gz=zlib"
                   : "it is damaged, or too new for this libdw";
    }
    return NULL;
}

static char *explain_debug_file(const char *path)
{
    int descriptor = open_regular(path);
    if (descriptor < 0)
        return text_format("%s: %s", path, strerror(errno));
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    const char *why = explain_sections(elf);
    elf_end(elf);
    close(descriptor);
    return why ? text_format("%s: %s", path, why) : NULL;
}

static char *explain_link(Dwfl_Module *module, Elf *elf, const char *path)
{
    GElf_Word checksum = 0;
    const char *name = dwelf_elf_gnu_debuglink(elf, &checksum);
    struct debug_link link = link_of(module, name, checksum);
    char *found = NULL;
    int descriptor = open_by_link(path, &link, &found);
    if (descriptor >= 0)
        close(descriptor);
    char *why = NULL;
    if (found && descriptor < 0 && access(found, R_OK) == 0)
        why = text_format("%s is not of this build", found);
    else if (found)
        why = explain_debug_file(found);
    free(found);
    return why;
}

char *elf_file_explain_no_dwarf(const struct elf_file *file)
{
    Dwarf_Addr bias;
    Elf *elf = dwfl_module_getelf(file->module, &bias);
    const char *debug_file = NULL;
    const char *path =
        dwfl_module_info(file->module, NULL, NULL, NULL, NULL, NULL, NULL, &debug_file);
    const char *why = explain_sections(elf);
    if (why)
        return text_format("%s", why);
    return debug_file ? explain_debug_file(debug_file) : explain_link(file->module, elf, path);
}
