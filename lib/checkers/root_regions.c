/* LeakSanitizer scans a mapping only while it is registered, and Besom scans them all. So a region
 * adds little, but a report leaves out one that has been withdrawn. A collection never does. */
#include "checkers/checkers.h"

#include "base/message.h"
#include "os/vector.h"
#include "weak/added_roots.h"

/* All of this is guarded by LOCK_ANNOTATIONS. A region that is withdrawn stays in the list. */
static VECTOR(struct root_region {
    struct range range;
    size_t registrations;
}) regions;

/* The last answer, and the addresses that share it. Complemented, since this too is scanned. */
static struct {
    uintptr_t start, end;
    enum region_standing standing;
} recent;

static struct root_region *find(struct range range)
{
    for (size_t i = regions.count; i-- > 0;)
        if (regions.items[i].range.start == range.start && regions.items[i].range.end == range.end)
            return &regions.items[i];
    return NULL;
}

void checkers_register_region(struct range range)
{
    bool is_noted = added_roots_add(range);
    lock_take(LOCK_ANNOTATIONS);
    struct root_region *region = find(range);
    if (region)
        region->registrations++;
    else
        is_noted &= VECTOR_PUSH(regions, (struct root_region){ range, 1 });
    recent.start = recent.end = 0;
    lock_give(LOCK_ANNOTATIONS);
    if (!is_noted)
        MESSAGE_ONCE("there is no memory to register a root region");
}

void checkers_unregister_region(struct range range)
{
    lock_take(LOCK_ANNOTATIONS);
    struct root_region *region = find(range);
    bool was_registered = region && region->registrations;
    if (was_registered)
        region->registrations--;
    recent.start = recent.end = 0;
    lock_give(LOCK_ANNOTATIONS);
    if (!was_registered)
        MESSAGE_ONCE("__lsan_unregister_root_region: %zu bytes at %p are not registered",
                     range_size(range), (void *)range.start);
}

static void narrow(struct range *around, uintptr_t address, uintptr_t boundary)
{
    if (boundary <= address)
        around->start = size_max(around->start, boundary);
    else
        around->end = size_min(around->end, boundary);
}

enum region_standing checkers_standing_of(uintptr_t address)
{
    if (range_contains((struct range){ ~recent.start, ~recent.end }, address))
        return recent.standing;
    struct range around = { 0, UINTPTR_MAX };
    recent.standing = ROOTS_UNMENTIONED;
    for (size_t i = 0; i < regions.count; i++) {
        const struct root_region *region = &regions.items[i];
        narrow(&around, address, region->range.start);
        narrow(&around, address, region->range.end);
        if (range_contains(region->range, address) && recent.standing != ROOTS_REGISTERED)
            recent.standing = region->registrations ? ROOTS_REGISTERED : ROOTS_WITHDRAWN;
    }
    recent.start = ~around.start;
    recent.end = ~around.end;
    return recent.standing;
}

void checkers_visit_regions(void (*visit)(struct range region))
{
    for (size_t i = 0; i < regions.count; i++)
        if (regions.items[i].registrations)
            visit(regions.items[i].range);
}
