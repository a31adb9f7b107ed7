#include "glibc/glibc.h"

#include "glibc/loaded_object.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <string.h>

#pragma weak _r_debug

bool glibc_is_at_least(const char *version)
{
    return strverscmp(gnu_get_libc_version(), version) >= 0;
}

bool glibc_mutex_is_plain(const pthread_mutex_t *mutex)
{
    enum { ROBUST = 16, PRIORITY_CEILING = 64 };
    return !(LOAD_RELAXED(mutex->__data.__kind) & (ROBUST | PRIORITY_CEILING));
}

static void replace_in_table(const struct loaded_object *libc, const char *name, uintptr_t old,
                             stream_method *method)
{
    const Elf64_Sym *symbol = loaded_object_symbol(libc, name);
    if (!symbol)
        return;
    _Atomic uintptr_t *methods = loaded_object_address(libc, name);
    struct range table = { (uintptr_t)methods, (uintptr_t)methods + symbol->st_size };
    if (!loaded_object_set_writable(libc, table, true))
        return;
    for (size_t index = 0; index < symbol->st_size / sizeof *methods; index++)
        if (methods[index] == old)
            methods[index] = (uintptr_t)method;
    loaded_object_set_writable(libc, table, false);
}

void glibc_replace_stream_methods(stream_method *read, stream_method *write,
                                  stream_method *_Atomic originals[2])
{
    static const char *const names[] = { "_IO_file_read", "_IO_file_write" };
    struct loaded_object libc;
    for (size_t i = 0; i < COUNT_OF(names) && loaded_object_find_libc(&libc); i++) {
        originals[i] = (stream_method *)loaded_object_address(&libc, names[i]);
        if (!originals[i])
            return;
        replace_in_table(&libc, "_IO_file_jumps", (uintptr_t)originals[i], i ? write : read);
        replace_in_table(&libc, "_IO_wfile_jumps", (uintptr_t)originals[i], i ? write : read);
    }
}

struct code_object glibc_find_object(uintptr_t address)
{
#if __GLIBC_PREREQ(2, 35)
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) == 0)
        return (struct code_object){ (uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end,
                                     found.dlfo_link_map, found.dlfo_eh_frame };
#endif
    (void)address;
    return (struct code_object){ 0 };
}

/* The kernel leaves gaps between the segments of the program and of the loader, as is usual on
 * AArch64. glibc then knows each only from its first byte, which may lie well inside a page. */
bool glibc_has_loaded(struct range pages)
{
    return glibc_find_object(pages.start).start || glibc_find_object(pages.end - 1).start;
}

struct code_object glibc_itself(void)
{
    return glibc_find_object((uintptr_t)gnu_get_libc_version());
}

struct code_object glibc_loader(void)
{
    return glibc_find_object(&_r_debug ? _r_debug.r_brk : 0);
}

struct range glibc_own_library(void)
{
    struct code_object own = glibc_find_object((uintptr_t)glibc_own_library);
    return own.map && own.map->l_name[0] ? (struct range){ own.start, own.end }
                                         : (struct range){ 0, 0 };
}
