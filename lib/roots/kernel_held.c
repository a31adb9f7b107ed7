#include "roots/kernel_held.h"

#include "arch/processor.h"
#include "os/region.h"
#include "roots/kernel_held_table.h"

#include <string.h>

/* Which byte of a pointer is the same throughout the heap. */
enum { WINDOW_BYTE = 5 };

void kernel_held_retire(void)
{
    kernel_held_summary |= KERNEL_HELD_RETIRED;
}

static bool region_reaches(enum region_name name, uintptr_t address)
{
    struct range blocks = region_committed(name);
    return address >= blocks.start && address <= blocks.end;
}

static bool is_heap_address(uintptr_t address)
{
    return region_reaches(REGION_SMALL_BLOCKS, address) ||
           region_reaches(REGION_LARGE_BLOCKS, address);
}

bool kernel_held_is_pointer(uintptr_t value)
{
    return kernel_held_is_recording() && is_heap_address(value & ADDRESS_MASK);
}

static uintptr_t word_at(const char *bytes)
{
    uintptr_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* Tags are not allowed for here: six bytes of encrypted traffic would match too often. */
const char *kernel_held_find_pointer(const char *start, const char *end)
{
    if (!kernel_held_is_recording())
        return NULL;
    int common = (uint8_t)((uintptr_t)region_start(REGION_SMALL_BLOCKS) >> 8 * WINDOW_BYTE);
    for (; end - start >= (ptrdiff_t)sizeof(uintptr_t); start++) {
        size_t places = (size_t)(end - start) - sizeof(uintptr_t) + 1;
        const char *match = memchr(start + WINDOW_BYTE, common, places);
        if (!match)
            break;
        start = match - WINDOW_BYTE;
        if (word_at(start) <= ADDRESS_MASK && is_heap_address(word_at(start)))
            return start;
    }
    return NULL;
}

static void count_down(enum holder holder, uintptr_t value)
{
    struct held *entry = held_table_find(holder, value);
    if (entry && entry->count == 1)
        held_table_delete(entry);
    else if (entry && entry->count < UINT32_MAX)
        entry->count--;
}

bool kernel_held_add(enum holder holder, uintptr_t value)
{
    if (!kernel_held_is_pointer(value))
        return true;
    uint64_t mask = held_table_enter();
    bool added = held_table_insert(holder, value, value);
    held_table_leave(mask);
    return added;
}

void kernel_held_remove(enum holder holder, uintptr_t value)
{
    if (!kernel_held_any(holder) || !kernel_held_is_pointer(value))
        return;
    uint64_t mask = held_table_enter();
    count_down(holder, value);
    held_table_leave(mask);
}

bool kernel_held_add_all(enum holder holder, const char *start, const char *end)
{
    const char *place = kernel_held_find_pointer(start, end);
    if (!place)
        return true;
    bool added = true;
    uint64_t mask = held_table_enter();
    for (; place && added; place = kernel_held_find_pointer(place + 1, end))
        added = held_table_insert(holder, word_at(place), word_at(place));
    held_table_leave(mask);
    return added;
}

void kernel_held_remove_all(enum holder holder, const char *start, const char *end)
{
    const char *place = kernel_held_any(holder) ? kernel_held_find_pointer(start, end) : NULL;
    if (!place)
        return;
    uint64_t mask = held_table_enter();
    for (; place; place = kernel_held_find_pointer(place + 1, end))
        count_down(holder, word_at(place));
    held_table_leave(mask);
}

bool kernel_held_exchange(enum holder holder, uint64_t name, uintptr_t *value)
{
    uintptr_t stored = kernel_held_is_pointer(*value) ? *value : 0;
    *value = 0;
    if (!stored && !kernel_held_any(holder))
        return true;
    uint64_t mask = held_table_enter();
    struct held *entry = held_table_find(holder, name);
    if (entry) {
        *value = entry->value;
        held_table_delete(entry);
    }
    bool added = !stored || held_table_insert(holder, name, stored);
    held_table_leave(mask);
    return added;
}
