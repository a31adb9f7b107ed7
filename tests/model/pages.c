/* Changing some pages of a block or of a mapping. */
#include "mutator.h"

#include <string.h>
#include <sys/mman.h>

enum { READ_WRITE = PROT_READ | PROT_WRITE, PAGES_MOST = 160 };

static struct part pages_inside(const struct place *place)
{
    size_t start = -(uintptr_t)place->start % PAGE;
    size_t count = place->size > start ? (place->size - start) / PAGE : 0;
    return (struct part){ start, start + count * PAGE };
}

void hollow_out(struct place *block, size_t offset)
{
    size_t start = offset + -(uintptr_t)(block->start + offset) % PAGE;
    if (start < pages_inside(block).end)
        CHECK(madvise(block->start + start, pages_inside(block).end - start, MADV_DONTNEED) == 0);
}

static bool has_a_page(const struct place *place, int unused)
{
    return place->type == BLOCK && pages_inside(place).end > pages_inside(place).start;
}

static struct place *obtain(enum place_type type)
{
    return type == BLOCK ? block_obtain(has_a_page, 0, any_allocator(), LARGE)
                         : mapping_obtain(one_in(2));
}

static struct part choose_pages(struct place *place)
{
    struct part pages = pages_inside(place);
    if (place->type == MAPPING && one_in(2))
        return pages;
    place->pieced = true;
    pages.start += below((pages.end - pages.start) / PAGE) * PAGE;
    pages.end = least_of(pages.end, pages.start + between(1, PAGES_MOST) * PAGE);
    return pages;
}

static void set_protection(struct place *place, struct part pages, int protection)
{
    CHECK(mprotect(place->start + pages.start, pages.end - pages.start, protection) == 0);
}

void lift_guard(struct place *place)
{
    if (place->guarded.end)
        set_protection(place, place->guarded, READ_WRITE);
    place->guarded = (struct part){ 0, 0 };
}

static void guard(struct place *place)
{
    struct part pages = choose_pages(place);
    lift_guard(place);
    entrust(place, pages);
    place->guarded = pages;
    place->protection = one_in(3) ? PROT_READ : PROT_NONE;
    set_protection(place, pages, place->protection);
}

bool protect(int type)
{
    guard(obtain(type));
    return true;
}

static bool is_guarded(const struct place *place, int type)
{
    return (int)place->type == type && place->guarded.end;
}

bool unprotect(int type)
{
    struct place *place = place_pick(is_guarded, type);
    if (!place)
        guard(place = obtain(type));
    struct part pages = place->guarded;
    lift_guard(place);
    if (one_in(2))
        entrust(place, pages);
    return true;
}

bool map_over(int type)
{
    struct place *place = obtain(type);
    struct part pages = choose_pages(place);
    char *start = place->start + pages.start;
    lift_guard(place);
    erase_cells(place, pages);
    CHECK(mmap(start, pages.end - pages.start, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
               -1, 0) == start);
    if (pages.start < place->tinted)
        memset(start, place->tint, least_of(pages.end, place->tinted) - pages.start);
    entrust(place, pages);
    return true;
}
