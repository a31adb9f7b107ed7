#include "libgc/layer.h"

#include <link.h>
#include <string.h>

enum { CLEARED_STACK_BYTES = 2048 };

static struct range range_of(const void *start, const void *end)
{
    return (struct range){ (uintptr_t)start, (uintptr_t)end };
}

void GC_add_roots(void *start, void *end)
{
    start_if_needed();
    if (!bridge.add_roots(range_of(start, end)))
        abort_program("GC_add_roots: there is no memory to record the range");
}

void GC_remove_roots(void *start, void *end)
{
    bridge.remove_roots(range_of(start, end));
}

void GC_clear_roots(void)
{
    bridge.remove_roots((struct range){ 0, UINTPTR_MAX });
}

void GC_exclude_static_roots(void *start, void *end)
{
    start_if_needed();
    if (!bridge.exclude(range_of(start, end)))
        warn_program("besom: there are too many exclusions, so the one at %p is still a root\n",
                     (uintptr_t)start);
}

void GC_clear_exclusion_table(void)
{
    start_if_needed();
    bridge.clear_exclusions();
}

/* Besom takes its roots from the kernel's mappings, and gc.h lets the filter go unused. */
void GC_register_has_static_roots_callback(int (*filter)(const char *, void *, size_t))
{
    (void)filter;
}

static int has_data_at(struct dl_phdr_info *object, size_t size, void *address)
{
    (void)size;
    for (const Elf64_Phdr *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W &&
            (uintptr_t)address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    return false;
}

/* Those are the roots that libgc lists afresh at each collection. */
int GC_is_tmp_root(void *address)
{
    return !GC_get_no_dls() && dl_iterate_phdr(has_data_at, address);
}

void *GC_clear_stack(void *result)
{
    char frames[CLEARED_STACK_BYTES];
    explicit_bzero(frames, sizeof frames);
    return result;
}
