/* Linear probing, at most half full. The region's first page holds the lock; a table of N bytes
 * lies N bytes after that page, so a larger one never overlaps the one that it replaces. */
#include "roots/kernel_held_table.h"

#include "arch/processor.h"
#include "os/lock.h"
#include "os/region.h"
#include "os/signal_mask.h"
#include "world/stop_signal.h"

#include <string.h>
#include <sys/mman.h>

enum { FIRST_CAPACITY = 512 }; /* a whole number of pages */

/* Guards `table`. It lies in memory that a fork wipes: _Fork runs no fork handlers, and its child
 * may call write although another of the parent's threads held the lock. */
static struct lock *_Atomic table_lock;

static struct {
    struct held *entries;
    size_t capacity; /* a power of two, or 0 */
    size_t used;
    size_t counts[HOLDER_COUNT]; /* entries */
} table;

_Atomic unsigned kernel_held_summary;

static struct lock *place_lock(void)
{
    static struct lock spare;
    if (!region_commit(REGION_KERNEL_HELD, PAGE_BYTES))
        return &spare;
    raw_syscall(SYS_madvise, region_start(REGION_KERNEL_HELD), PAGE_BYTES, MADV_WIPEONFORK);
    return region_start(REGION_KERNEL_HELD);
}

void kernel_held_lock(void)
{
    struct lock *none = NULL;
    if (!table_lock)
        atomic_compare_exchange_strong(&table_lock, &none, place_lock());
    lock_acquire(table_lock);
}

void kernel_held_unlock(void)
{
    lock_release(table_lock);
}

/* The stop signal stays open, because the collector holds the lock while it waits for answers. */
uint64_t held_table_enter(void)
{
    uint64_t previous = signal_mask_block_all_but(STOP_SIGNAL);
    kernel_held_lock();
    return previous;
}

void held_table_leave(uint64_t mask)
{
    kernel_held_unlock();
    signal_mask_restore(mask);
}

void kernel_held_visit(range_visitor *visit, void *context)
{
    uintptr_t start = (uintptr_t)table.entries;
    if (table.used)
        visit((struct range){ start, start + table.capacity * sizeof(struct held) }, context);
}

size_t held_table_count(enum holder holder)
{
    return table.counts[holder];
}

static size_t home_of(unsigned holder, uint64_t name, size_t capacity)
{
    return ((name + holder) * 0x9e3779b97f4a7c15 >> 32) & (capacity - 1);
}

/* The entry with that key, or the empty one where it belongs. */
static struct held *probe(struct held *entries, size_t capacity, unsigned holder, uint64_t name)
{
    size_t index = home_of(holder, name, capacity);
    while (entries[index].count && (entries[index].name != name || entries[index].holder != holder))
        index = (index + 1) & (capacity - 1);
    return &entries[index];
}

static bool resize(size_t capacity)
{
    size_t size = capacity * sizeof(struct held);
    if (!region_commit(REGION_KERNEL_HELD, PAGE_BYTES + 2 * size))
        return false;
    struct held *entries = (void *)((char *)region_start(REGION_KERNEL_HELD) + PAGE_BYTES + size);
    struct held *old = table.entries;
    size_t old_capacity = table.capacity;
    for (size_t index = 0; index < old_capacity; index++)
        if (old[index].count)
            *probe(entries, capacity, old[index].holder, old[index].name) = old[index];
    table.entries = entries;
    table.capacity = capacity;
    if (old && !memory_discard(old, old_capacity * sizeof *old))
        memset(old, 0, old_capacity * sizeof *old);
    return true;
}

struct held *held_table_find(enum holder holder, uint64_t name)
{
    struct held *entry = table.used ? probe(table.entries, table.capacity, holder, name) : NULL;
    return entry && entry->count ? entry : NULL;
}

/* Shrinking matters too: every pause scans the whole table. */
static bool make_room(void)
{
    if (table.capacity > FIRST_CAPACITY && table.used < table.capacity / 16)
        resize(table.capacity / 2);
    return table.used < table.capacity / 2 || resize(size_max(2 * table.capacity, FIRST_CAPACITY));
}

struct held *held_table_insert(enum holder holder, uint64_t name, uintptr_t value)
{
    struct held *entry = held_table_find(holder, name);
    if (!entry) {
        if (!make_room())
            return NULL;
        entry = probe(table.entries, table.capacity, holder, name);
        *entry = (struct held){ .name = name, .holder = (uint8_t)holder };
        table.used++;
        if (table.counts[holder]++ == 0)
            kernel_held_summary |= 1U << holder;
    }
    entry->value = value;
    entry->count += entry->count < UINT32_MAX;
    return entry;
}

/* Moves back each later entry that a search would no longer reach across the gap. */
void held_table_delete(struct held *entry)
{
    size_t mask = table.capacity - 1;
    size_t gap = (size_t)(entry - table.entries);
    table.used--;
    if (--table.counts[entry->holder] == 0)
        kernel_held_summary &= ~(1U << entry->holder);
    for (size_t index = (gap + 1) & mask; table.entries[index].count; index = (index + 1) & mask) {
        const struct held *later = &table.entries[index];
        size_t home = home_of(later->holder, later->name, table.capacity);
        if (((index - home) & mask) >= ((index - gap) & mask)) {
            table.entries[gap] = *later;
            gap = index;
        }
    }
    table.entries[gap] = (struct held){ 0 };
}

void held_table_delete_unflagged(enum holder holder)
{
    for (struct held *entry = table.entries; entry < table.entries + table.capacity; entry++)
        while (entry->count && entry->holder == holder && !entry->flag)
            held_table_delete(entry);
}

void held_table_clear_flags(enum holder holder)
{
    for (struct held *entry = table.entries; entry < table.entries + table.capacity; entry++)
        if (entry->holder == holder)
            entry->flag = false;
}
