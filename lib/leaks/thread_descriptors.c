#include "leaks/thread_descriptors.h"

#include "arch/processor.h"
#include "os/pagemap.h"
#include "roots/memory.h"

#include <sys/mman.h>

struct search {
    descriptor_list *list;
    bool complete;
};

static void add(struct search *search, uintptr_t address)
{
    const struct mapping *mapping = mappings_find(root_memory_mappings(), address);
    struct glibc_thread found;
    if (mapping && mapping->type <= MAPPING_PRIVATE_FILE && mapping->protection & PROT_READ &&
        glibc_thread_read(address, mapping->range, &found))
        search->complete &= VECTOR_PUSH(*search->list, found);
}

static void search_page(struct search *search, const uintptr_t *words, uintptr_t page)
{
    uintptr_t descriptor;
    for (size_t offset = 0; offset < PAGE_BYTES_LEAST; offset += GLIBC_THREAD_ALIGNMENT)
        if ((descriptor = glibc_thread_seen_at(page + offset, words + offset / sizeof *words)))
            add(search, descriptor);
}

static void search_range(struct range range, enum root_access access, void *search)
{
    uintptr_t copy[PAGE_BYTES_LEAST / sizeof(uintptr_t)];
    for (uintptr_t page = align_down(range.start, PAGE_BYTES_LEAST); page < range.end;
         page += PAGE_BYTES_LEAST) {
        if (access == ROOT_DIRECT)
            search_page(search, (const uintptr_t *)page, page);
        else if (memory_copy(copy, (struct range){ page, page + PAGE_BYTES_LEAST }) == sizeof copy)
            search_page(search, copy, page);
    }
}

bool thread_descriptors_find(descriptor_list *list)
{
    struct search search = { list, true };
    if (glibc_thread_is_understood())
        root_memory_visit(ROOTS_ALL, search_range, &search);
    return search.complete;
}
