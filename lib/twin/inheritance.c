#include "twin/inheritance.h"

#include "arch/syscall.h"
#include "glibc/glibc.h"
#include "os/pagemap.h"
#include "os/region.h"

/* What the last twin found left out, in address order. Guarded by LOCK_COLLECTOR. */
static VECTOR(struct range) known;

static struct range heap_part(struct range range)
{
    return range_overlap(range,
                         range.end <= heap.large_start ? heap_small_area() : heap_large_area());
}

/* The part of a mapping that the pause leaves to the twin. */
static struct range entrusted_part(const struct mapping *mapping)
{
    if (mapping->type != MAPPING_ANONYMOUS)
        return (struct range){ 0, 0 };
    return root_memory_is_large(mapping) ? mapping->range : heap_part(mapping->range);
}

/* With edges, for a pointer that straddles one. */
static void mark_from(struct range pages, void *marker)
{
    marker_visit_root((struct range){ pages.start - OVERLAP_BYTES, pages.end + OVERLAP_BYTES },
                      ROOT_COPY, marker);
}

static void mark_from_part(struct range part, enum mapping_type type, struct marker *marker)
{
    if (!range_size(part))
        return;
    if (type == MAPPING_PRIVATE_FILE || type == MAPPING_SHARED_FILE)
        mark_from(part, marker);
    else if (type != MAPPING_ANONYMOUS || !pagemap_visit_occupied(part, mark_from, marker))
        pages_visit_resident(part, true, mark_from, marker);
}

void inheritance_mark_the_rest(struct marker *marker)
{
    const mapping_list *mappings = root_memory_mappings();
    for (size_t i = 0, first = 0; i < mappings->count; i++) {
        const struct mapping *mapping = &mappings->items[i];
        if (mapping->type != MAPPING_ANONYMOUS)
            mark_from_part(heap_part(mapping->range), mapping->type, marker);
        while (first < known.count && known.items[first].end <= mapping->range.start)
            first++;
        for (size_t j = first; j < known.count && known.items[j].start < mapping->range.end; j++)
            mark_from_part(range_overlap(known.items[j], entrusted_part(mapping)),
                           MAPPING_ANONYMOUS, marker);
    }
}

static bool make_blank(struct range pages)
{
    return raw_syscall(SYS_mmap, pages.start, range_size(pages), PROT_READ, OWN_MAPPING | MAP_FIXED,
                       -1, 0) > 0;
}

/* It goes on running the code of loaded objects, and the kernel's. Before glibc 2.35, any private
 * mapping of a file may be such an object's. */
static bool is_needed(const struct mapping *mapping)
{
    return mapping->type == MAPPING_ANONYMOUS ||
           (mapping->type == MAPPING_SPECIAL && !(mapping->protection & PROT_WRITE)) ||
           (mapping->type == MAPPING_PRIVATE_FILE &&
            (!glibc_itself().start || glibc_has_loaded(mapping->range)));
}

bool inheritance_give_up_files(void)
{
    const mapping_list *mappings = root_memory_mappings();
    for (size_t i = 0; i < mappings->count; i++) {
        const struct mapping *mapping = &mappings->items[i];
        if (!is_needed(mapping) && !make_blank(mapping->range) &&
            range_size(heap_part(mapping->range)))
            return false;
    }
    root_memory_keep_only(is_needed);
    return true;
}

struct check {
    struct verdict *verdict;
    enum twin_stage outcome;
};

static bool was_known(struct range pages)
{
    for (size_t i = 0; i < known.count; i++)
        if (known.items[i].start <= pages.start && pages.end <= known.items[i].end)
            return true;
    return false;
}

static void note_left_out(const struct mapping *mapping, struct range pages, struct check *check)
{
    struct verdict *verdict = check->verdict;
    pages = range_overlap(pages, entrusted_part(mapping));
    if (!range_size(pages))
        return;
    if (!was_known(pages))
        check->outcome = TWIN_LACKED_PAGES;
    if (verdict->uninherited_count < UNINHERITED_MOST)
        verdict->uninherited[verdict->uninherited_count++] = pages;
}

/* `own` is the twin's first mapping that ends above this one's start. */
static void compare(const struct mapping *mapping, const struct mapping *own,
                    const struct mapping *end, struct check *check)
{
    for (struct range rest = mapping->range; range_size(rest); own++) {
        struct range hole =
            range_overlap(rest, (struct range){ 0, own < end ? own->range.start : UINTPTR_MAX });
        if (range_size(hole) && !make_blank(hole))
            check->outcome = TWIN_COULD_NOT_READ;
        note_left_out(mapping, hole, check);
        if (own == end)
            return;
        if (own->is_wiped_by_fork)
            note_left_out(mapping, range_overlap(rest, own->range), check);
        rest.start = own->range.end;
    }
}

enum twin_stage inheritance_check(struct verdict *verdict)
{
    const mapping_list *mappings = root_memory_mappings();
    struct check check = { verdict, TWIN_APART };
    mapping_list own = { 0 };
    if (!mappings_read(&own, true))
        return TWIN_LACKED_FILES;
    for (size_t i = 0, first = 0; i < mappings->count; i++) {
        const struct mapping *mapping = &mappings->items[i];
        while (first < own.count && own.items[first].range.end <= mapping->range.start)
            first++;
        if (mapping->type != MAPPING_SPECIAL)
            compare(mapping, own.items + first, own.items + own.count, &check);
    }
    return check.outcome;
}

void inheritance_learn(const struct verdict *verdict)
{
    known.count = 0;
    for (size_t i = 0; i < verdict->uninherited_count; i++)
        if (!VECTOR_PUSH(known, verdict->uninherited[i]))
            return;
}
