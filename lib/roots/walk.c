/* Visiting the mappings that memory.c has listed. */
#include "arch/processor.h"
#include "dirty/dirty.h"
#include "glibc/glibc.h"
#include "os/address_probe.h"
#include "os/pagemap.h"
#include "os/region.h"
#include "roots/memory.h"
#include "roots/survey.h"

#include <sys/mman.h>

/* Below this much data, scanning a mapping costs less than tracking it. */
#define WATCHED_BYTES_LEAST (512 * KIB)

#define FEW_FRAMES_BYTES (16 * KIB)

/* A pointer at an odd offset can straddle the edge of a written page. */
#define EDGE_BYTES 8

static size_t small_bytes; /* the collecting thread's, in a pause */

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
    const mapping_list *mappings = root_memory_mappings();
    const struct mapping *next = mapping + 1;
    return next < mappings->items + mappings->count && mapping->range.end == next->range.start &&
           (mapping->type == next->type ||
            (mapping->type <= MAPPING_PRIVATE_FILE && next->type <= MAPPING_PRIVATE_FILE));
}

static bool continues_previous(const struct mapping *mapping)
{
    return mapping > root_memory_mappings()->items && continues_into_next(mapping - 1);
}

/* A variable can span two mappings, where the program has protected part of one. */
static void visit_apart(const struct mapping *mapping, struct walk *walk)
{
    walk->reach = mapping->range;
    if (continues_previous(mapping))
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
        walk->complete &= root_memory_protect(each->range, each->protection | PROT_READ);
    if (walk->complete)
        visit_apart(mapping, walk);
    for (const struct mapping *each = mapping; each <= last; each++)
        root_memory_protect(each->range, each->protection);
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
    while (first > root_memory_mappings()->items && could_merge_with_next(first - 1))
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
    const mapping_list *mappings = root_memory_mappings();
    size_t bytes = 0;
    for (size_t i = 0; i < mappings->count; i++)
        if (root_memory_is_large(&mappings->items[i]))
            bytes += range_size(mappings->items[i].range) - range_size(mappings->items[i].dead);
    return bytes;
}

size_t root_memory_small_bytes(void)
{
    return small_bytes;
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
    if (continues_previous(mapping))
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
    const mapping_list *mappings = root_memory_mappings();
    struct pagemap_reader reader;
    struct walk walk = { extent, visit, context, .complete = true, .reader = &reader };
    reader.pages = (struct range){ 0, 0 };
    if (extent >= ROOTS_ALL_AND_WATCH) {
        STORE_RELAXED(first_watched_page, UINTPTR_MAX >> PAGE_SHIFT);
        STORE_RELAXED(end_watched_page, 0);
    }
    struct range adjacent = { 0, 0 };
    small_bytes = 0;
    for (size_t i = 0; i < mappings->count; i++) {
        const struct mapping *mapping = &mappings->items[i];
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
    const mapping_list *mappings = root_memory_mappings();
    struct pagemap_reader reader;
    struct walk walk = { .visit = visit, .context = context, .reader = &reader };
    reader.pages = (struct range){ 0, 0 };
    for (size_t i = 0; i < mappings->count; i++)
        if (range_size(mappings->items[i].dead) && !window_owns(mappings->items[i].range))
            visit_pages(mappings->items[i].dead, mappings->items[i].type, &walk, visit_live);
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
