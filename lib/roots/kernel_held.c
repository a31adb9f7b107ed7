#include "roots/kernel_held.h"

#include "arch/candidates.h"
#include "os/address_map.h"
#include "roots/kernel_held_table.h"

#include <string.h>

/* The holder is a tag in the key's top byte, so a counted value in it counts as a pointer. */
enum { HOLDER_SHIFT = 60 };

static struct address_map table = { .region = REGION_KERNEL_HELD };
static size_t counts[HOLDER_COUNT];
_Atomic unsigned kernel_held_summary;

static uintptr_t key_of(enum holder holder, uint64_t name)
{
    return (uintptr_t)(holder + 1) << HOLDER_SHIFT | (name & (((uint64_t)1 << HOLDER_SHIFT) - 1));
}

uintptr_t *held_find(enum holder holder, uint64_t name)
{
    return address_map_find(&table, key_of(holder, name));
}

bool held_put(enum holder holder, uint64_t name, uintptr_t word)
{
    size_t before = table.count;
    bool is_put = address_map_put(&table, key_of(holder, name), word);
    counts[holder] += table.count - before;
    if (is_put)
        kernel_held_summary |= 1U << holder;
    return is_put;
}

void held_remove(enum holder holder, uint64_t name)
{
    size_t before = table.count;
    address_map_remove(&table, key_of(holder, name));
    counts[holder] -= before - table.count;
    if (counts[holder] == 0)
        kernel_held_summary &= ~(1U << holder);
}

size_t held_count(enum holder holder)
{
    return counts[holder];
}

void held_remove_unflagged(enum holder holder)
{
    struct address_entry *end = table.entries + table.capacity;
    for (struct address_entry *entry = table.entries; entry < end; entry++)
        while (entry->address >> HOLDER_SHIFT == holder + 1 && !(entry->value & HELD_FLAG))
            held_remove(holder, entry->address);
    for (struct address_entry *entry = table.entries; entry < end; entry++)
        if (entry->address >> HOLDER_SHIFT == holder + 1)
            entry->value &= ~HELD_FLAG;
}

void kernel_held_visit(range_visitor *visit, void *context)
{
    if (table.count)
        visit(
            (struct range){ (uintptr_t)table.entries, (uintptr_t)(table.entries + table.capacity) },
            context);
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
    return sandbox_is_open() && is_heap_address(value & ADDRESS_MASK);
}

/* Tags are not allowed for here: six bytes of encrypted traffic would match too often. */
const char *kernel_held_find_pointer(const char *start, const char *end)
{
    if (!sandbox_is_open())
        return NULL;
    int common = (uint8_t)((uintptr_t)region_start(REGION_SMALL_BLOCKS) >> 8 * WINDOW_BYTE_OFFSET);
    for (; end - start >= (ptrdiff_t)sizeof(uintptr_t); start++) {
        size_t places = (size_t)(end - start) - sizeof(uintptr_t) + 1;
        const char *match = memchr(start + WINDOW_BYTE_OFFSET, common, places);
        if (!match)
            break;
        start = match - WINDOW_BYTE_OFFSET;
        if (is_heap_address(processor_untag(word_at((uintptr_t)start))))
            return start;
    }
    return NULL;
}

static bool count_up(enum holder holder, uintptr_t value)
{
    const uintptr_t *count = held_find(holder, value & ADDRESS_MASK);
    return held_put(holder, value & ADDRESS_MASK, count ? *count + 1 : 1);
}

static void count_down(enum holder holder, uintptr_t value)
{
    uintptr_t *count = held_find(holder, value & ADDRESS_MASK);
    if (count && --*count == 0)
        held_remove(holder, value & ADDRESS_MASK);
}

bool kernel_held_add(enum holder holder, uintptr_t value)
{
    if (!kernel_held_is_pointer(value))
        return true;
    uint64_t mask = lock_take_blocking(LOCK_KERNEL_HELD, PROGRAM_SIGNALS);
    bool added = count_up(holder, value);
    lock_give_unblocking(LOCK_KERNEL_HELD, mask);
    return added;
}

void kernel_held_remove(enum holder holder, uintptr_t value)
{
    if (!kernel_held_any(holder) || !kernel_held_is_pointer(value))
        return;
    uint64_t mask = lock_take_blocking(LOCK_KERNEL_HELD, PROGRAM_SIGNALS);
    count_down(holder, value);
    lock_give_unblocking(LOCK_KERNEL_HELD, mask);
}

bool kernel_held_add_all(enum holder holder, const char *start, const char *end)
{
    const char *place = kernel_held_find_pointer(start, end);
    if (!place)
        return true;
    bool added = true;
    uint64_t mask = lock_take_blocking(LOCK_KERNEL_HELD, PROGRAM_SIGNALS);
    for (; place && added; place = kernel_held_find_pointer(place + 1, end))
        added = count_up(holder, word_at((uintptr_t)place));
    lock_give_unblocking(LOCK_KERNEL_HELD, mask);
    return added;
}

void kernel_held_remove_all(enum holder holder, const char *start, const char *end)
{
    const char *place = kernel_held_any(holder) ? kernel_held_find_pointer(start, end) : NULL;
    if (!place)
        return;
    uint64_t mask = lock_take_blocking(LOCK_KERNEL_HELD, PROGRAM_SIGNALS);
    for (; place; place = kernel_held_find_pointer(place + 1, end))
        count_down(holder, word_at((uintptr_t)place));
    lock_give_unblocking(LOCK_KERNEL_HELD, mask);
}

bool kernel_held_exchange(enum holder holder, uint64_t name, uintptr_t *value)
{
    uintptr_t stored = kernel_held_is_pointer(*value) ? *value : 0;
    *value = 0;
    if (!stored && !kernel_held_any(holder))
        return true;
    uint64_t mask = lock_take_blocking(LOCK_KERNEL_HELD, PROGRAM_SIGNALS);
    const uintptr_t *before = held_find(holder, name);
    *value = before ? *before : 0;
    held_remove(holder, name);
    bool added = !stored || held_put(holder, name, stored & ADDRESS_MASK);
    lock_give_unblocking(LOCK_KERNEL_HELD, mask);
    return added;
}
