#include "roots/thread_descriptors.h"

#include "arch/processor.h"
#include "arch/syscall.h"
#include "os/pagemap.h"
#include "roots/dead_stack.h"
#include "roots/memory.h"

#include <pthread.h>
#include <sys/mman.h>

enum { ALIGNMENT = 64, BYTES_LEAST = 2304, JOINED = -1 };

/* The words with which the ABI starts one. */
enum { WORD_SELF, WORD_TLS_TABLE, WORD_SELF_AGAIN, WORD_STACK_GUARD = 5, ABI_WORDS };

extern void *__libc_stack_end __attribute__((weak));

static uintptr_t first_descriptor;
static uintptr_t stack_guard;
static size_t id_index; /* of the thread's id, among its ints; 0 if unknown */

struct search {
    descriptor_list *list;
    bool complete;
};

void thread_descriptors_init(void)
{
    first_descriptor = pthread_self();
    stack_guard = ((const uintptr_t *)first_descriptor)[WORD_STACK_GUARD];
    const pid_t *ints = (const pid_t *)first_descriptor;
    long id = raw_syscall(SYS_gettid);
    for (size_t i = ABI_WORDS * sizeof(uintptr_t) / sizeof *ints; i < BYTES_LEAST / sizeof *ints;
         i += 2)
        if (!id_index && ints[i] == id)
            id_index = i;
}

uintptr_t thread_first_frame_end(void)
{
    return &__libc_stack_end ? (uintptr_t)__libc_stack_end : 0;
}

/* It then names itself as the thread that joins it. */
static bool is_detached(uintptr_t address)
{
    const uintptr_t *words = (const uintptr_t *)address;
    for (size_t i = ABI_WORDS; i < BYTES_LEAST / sizeof *words; i++)
        if (words[i] == address)
            return true;
    return false;
}

static void add(struct search *search, uintptr_t address)
{
    const struct mapping *mapping = mappings_find(root_memory_mappings(), address);
    if (!mapping || mapping->type > MAPPING_PRIVATE_FILE || !(mapping->protection & PROT_READ) ||
        address + BYTES_LEAST > mapping->range.end)
        return;
    uintptr_t table = address + WORD_TLS_TABLE * sizeof(uintptr_t);
    struct thread_descriptor found = { .range = { address, address + BYTES_LEAST },
                                       .tls_table = { table, table + sizeof table },
                                       .thread = ((const pid_t *)address)[id_index],
                                       .is_first = address == first_descriptor };
    uintptr_t start = found.is_first ? 0 : stack_start_of(address, address, mapping->range);
    found.stack_start = start ? size_max(start, mapping->range.start) : 0;
    found.is_released = found.thread == JOINED || (found.thread == 0 && is_detached(address));
    search->complete &= VECTOR_PUSH(*search->list, found);
}

static void search_page(struct search *search, const uintptr_t *words, uintptr_t page)
{
    for (uintptr_t at = page; at < page + PAGE_BYTES;
         at += ALIGNMENT, words += ALIGNMENT / sizeof at)
        if (words[WORD_SELF] == at && words[WORD_SELF_AGAIN] == at &&
            words[WORD_STACK_GUARD] == stack_guard)
            add(search, at);
}

static void search_range(struct range range, enum root_access access, void *search)
{
    uintptr_t copy[PAGE_BYTES / sizeof(uintptr_t)];
    for (uintptr_t page = align_down(range.start, PAGE_BYTES); page < range.end;
         page += PAGE_BYTES) {
        if (access == ROOT_DIRECT)
            search_page(search, (const uintptr_t *)page, page);
        else if (memory_copy(copy, (struct range){ page, page + PAGE_BYTES }) == sizeof copy)
            search_page(search, copy, page);
    }
}

bool thread_descriptors_find(descriptor_list *list)
{
    struct search search = { list, true };
    if (id_index)
        root_memory_visit(ROOTS_ALL, search_range, &search);
    return search.complete;
}
