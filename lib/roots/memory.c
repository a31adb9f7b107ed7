#include "roots/memory.h"

#include "arch/processor.h"
#include "arch/syscall.h"
#include "base/message.h"
#include "base/options.h"
#include "dirty/dirty.h"
#include "heap/block.h"
#include "os/address_probe.h"
#include "os/mappings.h"
#include "os/pagemap.h"
#include "os/region.h"
#include "roots/dead_stack.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

/* Without /proc: how much the kernel is asked about, in one stretch, and how much is read. */
#define PROBED_RESERVATION_MOST (64 * GIB)
#define PROBED_BYTES_MOST (8 * GIB)

/* All of this is the collecting thread's, in a pause. */
static mapping_list mappings;
static bool is_probed;
static size_t exposed_count; /* the mappings that expose_heap has been through */

static atomic_bool is_open; /* markers read it */

/* A sealed mapping stays as it is for the program too, so what cannot be read now never will be. */
bool root_memory_protect(struct range range, int protection)
{
    long error = raw_syscall(SYS_mprotect, range.start, range_size(range), protection);
    return !error || error == -EPERM;
}

static bool is_ordinary(const struct mapping *mapping)
{
    return mapping->protection == (PROT_READ | PROT_WRITE) && mapping->type == MAPPING_ANONYMOUS &&
           mapping->service == SERVED_NOT;
}

/* The reserved part of the window is unreadable too, but lies outside the areas. */
static bool protect_heap_part(const struct mapping *mapping, int protection, bool flag)
{
    const struct range areas[] = { heap_small_area(), heap_large_area() };
    bool changed = true;
    for (size_t i = 0; i < COUNT_OF(areas); i++) {
        struct range part = range_overlap(mapping->range, areas[i]);
        if (!range_size(part) || is_ordinary(mapping))
            continue;
        if (flag)
            blocks_note_guard(part);
        if (!(mapping->protection & PROT_READ))
            changed &= root_memory_protect(part, protection);
    }
    return changed;
}

static bool expose_heap(void)
{
    bool exposed = true;
    for (exposed_count = 0; exposed && exposed_count < mappings.count; exposed_count++) {
        const struct mapping *mapping = &mappings.items[exposed_count];
        exposed = protect_heap_part(mapping, mapping->protection | PROT_READ, true);
    }
    return exposed;
}

static bool can_be_read_without_waiting(const struct mapping *mapping)
{
    return mapping->service == SERVED_NOT ||
           (mapping->service == SERVED_IF_MISSING && page_residence(mapping->range.start) >= 0);
}

/* Unless the kernel says which pages are in use, each must be tried in turn. */
static bool probed_are_few_enough(void)
{
    size_t bytes = 0;
    for (size_t i = 0; i < mappings.count; i++)
        pages_visit_resident(range_overlap(mappings.items[i].range,
                                           (struct range){ 0, mappings.items[i].range.start +
                                                                  PROBED_RESERVATION_MOST }),
                             true, range_add_size, &bytes);
    for (size_t i = 0; i < mappings.count; i++)
        bytes += size_excess(range_size(mappings.items[i].range), PROBED_RESERVATION_MOST);
    return bytes <= PROBED_BYTES_MOST;
}

/* Without the page map, the details at least show which mappings need not be read. */
static bool list_mappings(void)
{
    bool has_pagemap = pagemap_open();
    is_probed = false;
    if (dirty_has_rival())
        return mappings_read(&mappings, true);
    if ((!has_pagemap && mappings_read(&mappings, true)) || mappings_read(&mappings, false))
        return true;
    is_probed = true;
    return mappings_probe(&mappings) && probed_are_few_enough();
}

const char *root_memory_open(void)
{
    if (!list_mappings())
        return "the mappings cannot be read from /proc";
    for (size_t i = 0; i < mappings.count; i++) {
        if (mappings.items[i].type == MAPPING_RING)
            root_memory_note_ring();
        if (!can_be_read_without_waiting(&mappings.items[i]))
            return "some pages can be had only from the program's own userfaultfd";
    }
    dead_stacks_start_pause();
    is_open = true;
    return expose_heap() ? NULL : "a block's protected pages cannot be read";
}

/* Its fixed buffers change without dirtying pages. */
void root_memory_note_ring(void)
{
    if (options.reclaim && !options.audit[0])
        MESSAGE_ONCE("this program uses io_uring, and a block that only a request in flight points "
                     "to will be reclaimed; keep a pointer to each, or use reclaim=off");
    dirty_stop_tracking("the program uses io_uring");
}

bool root_memory_is_open(void)
{
    return is_open;
}

bool root_memory_is_probed(void)
{
    return is_probed;
}

void root_memory_close(void)
{
    is_open = false;
    for (size_t i = 0; i < exposed_count; i++)
        protect_heap_part(&mappings.items[i], mappings.items[i].protection, false);
    exposed_count = 0;
}

const mapping_list *root_memory_mappings(void)
{
    return &mappings;
}

/* Lists the mapping as two, with the dead part in whichever holds it. */
static void split(size_t index, uintptr_t boundary)
{
    if (!VECTOR_PUSH(mappings, (struct mapping){ 0 }))
        return;
    struct mapping *lower = &mappings.items[index];
    memmove(lower + 1, lower, (mappings.count - 1 - index) * sizeof *lower);
    exposed_count += index < exposed_count;
    lower[0].range.end = lower[1].range.start = boundary;
    for (struct mapping *part = lower; part <= lower + 1; part++)
        part->dead = range_overlap(part->dead, part->range);
}

/* A mapping has one dead part, and from glibc 2.42 it may hold the stacks of many threads. */
static void part_from_other_stack(struct range dead)
{
    const struct mapping *mapping = mappings_find(&mappings, dead.end);
    if (!mapping || !range_size(mapping->dead) || range_size(range_overlap(dead, mapping->dead)))
        return;
    struct range upper = dead.start > mapping->dead.start ? dead : mapping->dead;
    uintptr_t boundary = align_up(upper.start, PAGE_BYTES);
    if (boundary < upper.end)
        split((size_t)(mapping - mappings.items), boundary);
}

void root_memory_leave_out(struct range dead)
{
    if (range_size(dead))
        part_from_other_stack(dead);
    struct mapping *mapping = mappings_find(&mappings, dead.end);
    if (mapping && range_size(dead) > range_size(mapping->dead))
        mapping->dead = range_overlap(dead, mapping->range);
}

void root_memory_leave_out_dead_stack(struct frame frame)
{
    struct mapping *mapping = mappings_find(&mappings, frame.live_from);
    if (!mapping || mapping->type != MAPPING_ANONYMOUS || window_owns(mapping->range))
        return;
    struct range dead = dead_stack_of(frame, mapping->range);
    if (mapping > mappings.items && mapping[-1].range.start >= dead.start &&
        mapping[-1].protection == PROT_NONE)
        mapping[-1].is_pristine = true;
    root_memory_leave_out(range_overlap(dead, mapping->range));
}

void root_memory_keep_only(bool (*is_kept)(const struct mapping *mapping))
{
    for (size_t i = 0; i < mappings.count; i++)
        if (!is_kept(&mappings.items[i]))
            mappings.items[i].type = MAPPING_SPECIAL;
}
