#include "roots/memory.h"

#include "arch/processor.h"
#include "arch/syscall.h"
#include "base/message.h"
#include "base/options.h"
#include "dirty/dirty.h"
#include "glibc/glibc.h"
#include "heap/block.h"
#include "os/address_probe.h"
#include "os/mappings.h"
#include "os/pagemap.h"
#include "os/region.h"
#include "roots/dead_stack.h"
#include "roots/survey.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

/* Below this much data, scanning a mapping costs less than tracking it. */
#define WATCHED_BYTES_LEAST (512 * KIB)

#define FEW_FRAMES_BYTES (16 * KIB)

/* Without /proc: how much the kernel is asked about, in one stretch, and how much is read. */
#define PROBED_RESERVATION_MOST (64 * GIB)
#define PROBED_BYTES_MOST (8 * GIB)

/* A pointer at an odd offset can straddle the edge of a written page. */
#define EDGE_BYTES 8

/* All of this is the collecting thread's, in a pause. */
static mapping_list mappings;
static bool is_probed;
static size_t small_bytes;
static size_t exposed_count; /* the mappings that expose_heap has been through */

static atomic_bool is_open; /* markers read it */

/* From the first watched mapping to the last, in pages. Markers read it between pauses. */
static size_t first_watched_page, end_watched_page;

struct walk {
    enum root_extent extent;
    root_visitor *visit;
    void *context;
    enum root_access access;
    struct range live;  /* what is being visited, which may start or end inside a page */
    struct range reach; /* the same with the edges of its neighbours, for visit_by_copy */
    bool complete;
    struct pagemap_reader *reader;
};

/* A sealed mapping stays as it is for the program too, so what cannot be read now never will be. */
static bool set_protection(struct range range, int protection)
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
            changed &= set_protection(part, protection);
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

static void visit_live(struct range range, void *context)
{
    const struct walk *walk = context;
    struct range live = range_overlap(range, walk->live);
    if (range_size(walk->live) < WATCHED_BYTES_LEAST)
        small_bytes += range_size(live);
    if (range_size(live))
        walk->visit(live, walk->access, walk->context);
}

static void visit_by_copy(struct range range, void *context)
{
    const struct walk *walk = context;
    struct range widened = { range.start - EDGE_BYTES, range.end + EDGE_BYTES };
    walk->visit(range_overlap(widened, walk->reach), ROOT_COPY, walk->context);
}

static void visit_pages(struct range live, enum mapping_type type, struct walk *walk,
                        range_visitor *visit)
{
    struct range pages = { align_down(live.start, PAGE_BYTES), align_up(live.end, PAGE_BYTES) };
    if (!range_size(live))
        return;
    walk->live = live;
    walk->access = ROOT_DIRECT;
    /* Only a direct read needs pages that are sure to be readable. */
    if (type <= MAPPING_PRIVATE_FILE &&
        pagemap_visit_in_order(walk->reader, pages, visit == visit_live, visit, walk))
        return;
    /* Shared pages need not be in this process's page tables, and can vanish at any moment. */
    walk->access = ROOT_COPY;
    pages_visit_resident(pages, type != MAPPING_SHARED_FILE, visit, walk);
}

static bool continues_into_next(const struct mapping *mapping)
{
    const struct mapping *next = mapping + 1;
    return next < mappings.items + mappings.count && mapping->range.end == next->range.start &&
           (mapping->type == next->type ||
            (mapping->type <= MAPPING_PRIVATE_FILE && next->type <= MAPPING_PRIVATE_FILE));
}

/* A variable can span two mappings, where the program has protected part of one. */
static void visit_apart(const struct mapping *mapping, struct walk *walk)
{
    walk->reach = mapping->range;
    if (mapping > mappings.items && continues_into_next(mapping - 1))
        walk->reach.start -= EDGE_BYTES;
    if (continues_into_next(mapping))
        walk->reach.end += EDGE_BYTES;
    visit_pages(mapping->range, mapping->type, walk, visit_by_copy);
}

static bool may_hold_pointers(const struct mapping *mapping)
{
    return mapping->type != MAPPING_SPECIAL && !mapping->is_pristine &&
           !window_owns(mapping->range) &&
           (mapping->type != MAPPING_SHARED_FILE || mapping->protection & PROT_WRITE);
}

static void note_any(struct range range, void *context)
{
    (void)range;
    ((struct walk *)context)->complete = false;
}

/* No thread runs, so none can notice the change of protection. */
static void visit_unreadable(const struct mapping *mapping, struct walk *walk)
{
    struct walk probe = { .complete = true, .reader = walk->reader };
    visit_pages(mapping->range, mapping->type, &probe, note_any);
    if (probe.complete)
        return;
    /* A pointer may reach into a neighbour that is closed too. */
    const struct mapping *last =
        mapping + (continues_into_next(mapping) && !(mapping[1].protection & PROT_READ) &&
                   may_hold_pointers(mapping + 1));
    for (const struct mapping *each = mapping; each <= last; each++)
        walk->complete &= set_protection(each->range, each->protection | PROT_READ);
    if (walk->complete)
        visit_apart(mapping, walk);
    for (const struct mapping *each = mapping; each <= last; each++)
        set_protection(each->range, each->protection);
}

static void visit_with_edges(struct range range, void *context)
{
    const struct walk *walk = context;
    walk->visit((struct range){ range.start - EDGE_BYTES, range.end + EDGE_BYTES }, ROOT_LATER,
                walk->context);
}

static bool could_merge_with_next(const struct mapping *mapping)
{
    return continues_into_next(mapping) && mapping[0].type == MAPPING_ANONYMOUS &&
           mapping[1].type == MAPPING_ANONYMOUS && !window_owns(mapping[0].range) &&
           !window_owns(mapping[1].range);
}

/* With every neighbour that it could one day merge with. */
static struct range with_neighbours(const struct mapping *mapping)
{
    const struct mapping *first = mapping;
    const struct mapping *last = mapping;
    while (first > mappings.items && could_merge_with_next(first - 1))
        first--;
    while (could_merge_with_next(last))
        last++;
    return (struct range){ first->range.start, last->range.end };
}

static bool watch(const struct mapping *mapping)
{
    size_t resident = 0;
    if (!dirty_any_is_unwatched(mapping->range))
        return dirty_watch(mapping->range);
    /* What brk adds cannot be watched from its birth, and so would never merge. */
    return !range_contains(with_neighbours(mapping), glibc_break - 1) &&
           pagemap_visit_private(mapping->range, range_add_size, &resident) &&
           resident >= WATCHED_BYTES_LEAST && dirty_watch(with_neighbours(mapping));
}

static bool harvest(struct range pages, struct walk *walk)
{
    size_t ignored = 0;
    if (walk->extent == ROOTS_CHANGED)
        return dirty_harvest_pages(pages, HARVEST_SPARSE, visit_with_edges, walk);
    return dirty_harvest_pages(pages, HARVEST_SPARSE, range_add_size, &ignored) &&
           pagemap_visit_private(pages, visit_with_edges, walk);
}

static bool is_small(const struct mapping *mapping)
{
    return range_size(mapping->range) - range_size(mapping->dead) < WATCHED_BYTES_LEAST;
}

bool root_memory_is_large(const struct mapping *mapping)
{
    return !is_small(mapping) && mapping->type == MAPPING_ANONYMOUS &&
           mapping->protection & PROT_READ && may_hold_pointers(mapping);
}

size_t root_memory_large_bytes(void)
{
    size_t bytes = 0;
    for (size_t i = 0; i < mappings.count; i++)
        if (root_memory_is_large(&mappings.items[i]))
            bytes += range_size(mappings.items[i].range) - range_size(mappings.items[i].dead);
    return bytes;
}

size_t root_memory_small_bytes(void)
{
    return small_bytes;
}

void root_memory_keep_only(bool (*is_kept)(const struct mapping *mapping))
{
    for (size_t i = 0; i < mappings.count; i++)
        if (!is_kept(&mappings.items[i]))
            mappings.items[i].type = MAPPING_SPECIAL;
}

/* False if it cannot be watched, and must be visited whole. */
static bool visit_watched(const struct mapping *mapping, struct walk *walk)
{
    struct range pages = mapping->range;
    if (!watch(mapping) || !harvest(pages, walk))
        return false;
    visit_with_edges((struct range){ pages.start, pages.start }, walk);
    visit_with_edges((struct range){ pages.end, pages.end }, walk);
    STORE_RELAXED(first_watched_page, size_min(first_watched_page, pages.start >> PAGE_SHIFT));
    STORE_RELAXED(end_watched_page, pages.end >> PAGE_SHIFT);
    return true;
}

static void visit_edge(uintptr_t edge, const struct walk *walk)
{
    walk->visit((struct range){ edge - EDGE_BYTES, edge + EDGE_BYTES }, ROOT_COPY, walk->context);
}

/* False if the mapping must be visited whole. */
static bool visit_if_large(const struct mapping *mapping, struct walk *walk)
{
    if (walk->extent == ROOTS_ALL || !root_memory_is_large(mapping))
        return false;
    if (walk->extent != ROOTS_BUT_LARGE)
        return visit_watched(mapping, walk);
    if (mapping > mappings.items && continues_into_next(mapping - 1))
        visit_edge(mapping->range.start, walk);
    if (continues_into_next(mapping))
        visit_edge(mapping->range.end, walk);
    return true;
}

static bool is_followed_by_readable(const struct mapping *mapping)
{
    return continues_into_next(mapping) && mapping[1].protection & PROT_READ;
}

/* The frames of a thread that waits fill few pages, and it has touched them. Trying those costs
 * less than asking the page map. */
static bool visit_if_few(struct range live, struct walk *walk)
{
    if (range_size(live) > FEW_FRAMES_BYTES)
        return false;
    for (uintptr_t page = align_down(live.start, PAGE_BYTES); page < live.end; page += PAGE_BYTES)
        if (!page_can_be_read(page))
            return false;
    walk->live = live;
    walk->access = ROOT_DIRECT;
    visit_live(live, walk);
    return true;
}

/* Adjacent private mappings go together: a variable can span two, as .data runs into .bss. */
static void extend(struct range *adjacent, struct range next, struct walk *walk)
{
    if (next.start != adjacent->end) {
        visit_pages(*adjacent, MAPPING_ANONYMOUS, walk, visit_live);
        adjacent->start = next.start;
    }
    adjacent->end = next.end;
}

bool root_memory_visit(enum root_extent extent, root_visitor *visit, void *context)
{
    struct pagemap_reader reader;
    struct walk walk = { extent, visit, context, .complete = true, .reader = &reader };
    reader.pages = (struct range){ 0, 0 };
    if (extent >= ROOTS_ALL_AND_WATCH) {
        STORE_RELAXED(first_watched_page, UINTPTR_MAX >> PAGE_SHIFT);
        STORE_RELAXED(end_watched_page, 0);
    }
    struct range adjacent = { 0, 0 };
    small_bytes = 0;
    for (size_t i = 0; i < mappings.count; i++) {
        const struct mapping *mapping = &mappings.items[i];
        /* The reader wants address order. */
        if (!(mapping->protection & PROT_READ))
            extend(&adjacent, (struct range){ 0, 0 }, &walk);
        if (!may_hold_pointers(mapping) || visit_if_large(mapping, &walk) ||
            survey_visit(mapping, visit, context))
            continue;
        if (!(mapping->protection & PROT_READ)) {
            visit_unreadable(mapping, &walk);
        } else if (mapping->type > MAPPING_PRIVATE_FILE || mapping->service != SERVED_NOT) {
            visit_apart(mapping, &walk);
        } else if (range_size(mapping->dead)) {
            extend(&adjacent, (struct range){ mapping->range.start, mapping->dead.start }, &walk);
            struct range live = { mapping->dead.end, mapping->range.end };
            if (is_followed_by_readable(mapping) || !visit_if_few(live, &walk))
                extend(&adjacent, live, &walk);
        } else {
            extend(&adjacent, mapping->range, &walk);
        }
    }
    visit_pages(adjacent, MAPPING_ANONYMOUS, &walk, visit_live);
    return walk.complete;
}

void root_memory_visit_dead(root_visitor *visit, void *context)
{
    struct pagemap_reader reader;
    struct walk walk = { .visit = visit, .context = context, .reader = &reader };
    reader.pages = (struct range){ 0, 0 };
    for (size_t i = 0; i < mappings.count; i++)
        if (range_size(mappings.items[i].dead) && !window_owns(mappings.items[i].range))
            visit_pages(mappings.items[i].dead, mappings.items[i].type, &walk, visit_live);
}

bool root_memory_harvest(root_visitor *visit, void *context)
{
    struct walk walk = { .extent = ROOTS_CHANGED, .visit = visit, .context = context };
    struct range watched = { LOAD_RELAXED(first_watched_page) << PAGE_SHIFT,
                             LOAD_RELAXED(end_watched_page) << PAGE_SHIFT };
    /* The heap is watched too, and its writes are not ours to take. */
    struct range window = window_range();
    struct range below = range_overlap(watched, (struct range){ 0, window.start });
    struct range above = range_overlap(watched, (struct range){ window.end, UINTPTR_MAX });
    return (!range_size(below) ||
            dirty_harvest_pages(below, HARVEST_WATCHED, visit_with_edges, &walk)) &&
           (!range_size(above) ||
            dirty_harvest_pages(above, HARVEST_WATCHED, visit_with_edges, &walk));
}
