#include "leaks/recent_sites.h"

#include "leaks/sites.h"
#include "os/metadata.h"
#include "os/unwind.h"

enum {
    SET_BITS = 12,
    WAYS = 4,
    /* Working out a site's rules costs as much as this many backtraces. */
    SIGHTINGS_BEFORE_RULES = 32,
};

struct set {
    _Atomic uint32_t sites[WAYS]; /* only hints, but each publishes its site's rules */
};

static struct set *_Atomic sets; /* set once */
static THREAD_LOCAL unsigned next_way;

static size_t index_of(const struct frame *frame)
{
    return (frame->instruction + (frame->stack_pointer << 20)) * 0x9e3779b97f4a7c15U >>
           (64 - SET_BITS);
}

static bool is_on_stack(const struct site *site, struct frame frame)
{
    const struct unwind_rule *rules = site->rules;
    for (size_t i = 0; site_frame(site, i).address == frame.instruction + 1; i++) {
        if (i + 1 == site->depth)
            return true;
        unwind_by_rule(&frame, rules[i]);
    }
    return false;
}

uint32_t recent_sites_find(enum snapshot_allocator allocator, uintptr_t spill)
{
    struct frame frame = frame_of_spill(spill);
    const struct set *set = sets ? &sets[index_of(&frame)] : NULL;
    for (size_t way = 0; set && way < WAYS; way++) {
        uint32_t number = set->sites[way];
        const struct site *site = site_if_open(number);
        if (site && site->allocator == allocator && is_on_stack(site, frame))
            return number;
    }
    return 0;
}

/* A stack that was cut short for any other reason than its depth may go on next time. */
static bool find_rules(const struct site *site, struct unwind_rule *rules)
{
    for (size_t i = 0; i < site->depth; i++) {
        enum unwind_result result = unwind_find_rule(site_frame(site, i).address - 1, &rules[i]);
        bool is_last = i + 1 == site->depth && site->depth < SNAPSHOT_FRAMES_MOST;
        if (result != (is_last ? UNWIND_OUTERMOST : UNWIND_STEPPED))
            return false;
    }
    return true;
}

static void add_rules(struct site *site)
{
    size_t size = site->depth * sizeof(struct unwind_rule);
    struct unwind_rule *rules = metadata_allocate(size);
    if (rules && find_rules(site, rules))
        site->rules = rules;
    else if (rules)
        metadata_free(rules, size);
}

static bool create_sets(void)
{
    struct set *none = NULL;
    struct set *created = metadata_allocate(sizeof *created << SET_BITS);
    if (created && !atomic_compare_exchange_strong(&sets, &none, created))
        metadata_free(created, sizeof *created << SET_BITS);
    return sets;
}

void recent_sites_add(uint32_t number, uintptr_t spill)
{
    struct site *site = site_if_open(number);
    if (site && site->sightings < SIGHTINGS_BEFORE_RULES &&
        ++site->sightings == SIGHTINGS_BEFORE_RULES)
        add_rules(site);
    if (!site || !site->rules || !(sets || create_sets()))
        return;
    struct frame frame = frame_of_spill(spill);
    atomic_store_explicit(&sets[index_of(&frame)].sites[next_way++ % WAYS], number,
                          memory_order_release);
}
