/* Trial deletion, as in CPython 3.11.
 *
 * The detector knows no roots. It takes a generation, and subtracts from each member's count the
 * references that other members hold. What is left must come from outside: from a variable, or from
 * an older object. Members with such a reference are alive, and so is all that they reach. The rest
 * only keep each other alive. */
#include "cycles.h"

#include <stdlib.h>

/* It stands just before each watched object, and links those of a generation in a ring. */
struct link {
    struct link *next, *previous;
    long outside; /* references from outside the generation being collected, or one of these: */
};

enum { SETTLED = -1, SUSPECT = -2 };

struct generation {
    struct link members;
    /* It is due once count passes threshold. The youngest counts allocations less frees, and each
     * other one counts collections of the one before. */
    int count, threshold;
    uint64_t collections;
};

#define EMPTY(list)                          \
    {                                        \
        .next = &(list), .previous = &(list) \
    }

static struct generation generations[GENERATIONS] = {
    { EMPTY(generations[0].members), .threshold = 700 },
    { EMPTY(generations[1].members), .threshold = 10 },
    { EMPTY(generations[2].members), .threshold = 10 },
};

/* Survivors of the last full collection, and objects that have joined them since. */
static size_t long_lived, newly_long_lived;

static struct object *object_of(struct link *link)
{
    return (struct object *)(link + 1);
}

/* NULL for what is not watched. */
static struct link *link_of(struct object *object)
{
    return object && object->pointer_count > 0 ? (struct link *)object - 1 : NULL;
}

static void list_remove(struct link *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
}

/* Appends the chain from first to last. */
static void list_append(struct link *list, struct link *first, struct link *last)
{
    first->previous = list->previous;
    first->previous->next = first;
    last->next = list;
    list->previous = last;
}

static void list_move(struct link *list, struct link *link)
{
    list_remove(link);
    list_append(list, link, link);
}

static void list_move_all(struct link *list, struct link *source)
{
    if (source != list && source->next != source) {
        list_append(list, source->next, source->previous);
        source->next = source->previous = source;
    }
}

static void count_outside_references(struct link *members)
{
    for (struct link *link = members->next; link != members; link = link->next)
        link->outside = object_of(link)->count;

    for (struct link *link = members->next; link != members; link = link->next) {
        struct object *object = object_of(link);
        for (size_t index = 0; index < object->pointer_count; index++) {
            struct link *target = link_of(pointers_of(object)[index]);
            if (target && target->outside != SETTLED)
                target->outside--;
        }
    }
}

/* What a live object points to is alive. A suspect goes back to the end of the members, so that
 * its own targets get their turn. */
static void vouch_for_targets(struct object *object, struct link *members)
{
    for (size_t index = 0; index < object->pointer_count; index++) {
        struct link *target = link_of(pointers_of(object)[index]);
        if (!target || target->outside == SETTLED)
            continue;
        if (target->outside == SUSPECT)
            list_move(members, target);
        target->outside = 1;
    }
}

/* Returns how many members are left. */
static size_t move_unreachable(struct link *members, struct link *suspects)
{
    size_t survivors = 0;
    for (struct link *checked = members, *link; (link = checked->next) != members;) {
        if (link->outside > 0) {
            link->outside = SETTLED;
            vouch_for_targets(object_of(link), members);
            checked = link;
            survivors++;
        } else {
            link->outside = SUSPECT;
            list_move(suspects, link);
        }
    }
    return survivors;
}

/* Clearing pointers breaks the cycles, and ordinary counting does the rest. An object that other
 * garbage still points to waits among the survivors until that is cleared too. */
static void break_cycles(struct link *garbage, struct link *survivors)
{
    while (garbage->next != garbage) {
        struct object *object = retain(object_of(garbage->next));
        list_move(survivors, garbage->next);
        for (size_t index = 0; index < object->pointer_count; index++)
            SET(pointers_of(object)[index], NULL);
        release(object);
    }
}

void cycles_collect(int generation)
{
    struct link *members = &generations[generation].members;
    struct generation *older = &generations[generation < OLDEST ? generation + 1 : OLDEST];
    generations[generation].collections++;
    older->count++;
    for (int younger = 0; younger <= generation; younger++) {
        generations[younger].count = 0;
        list_move_all(members, &generations[younger].members);
    }

    struct link garbage = EMPTY(garbage);
    count_outside_references(members);
    size_t survivors = move_unreachable(members, &garbage);
    list_move_all(&older->members, members);
    break_cycles(&garbage, &older->members);

    if (generation == OLDEST) {
        long_lived = survivors;
        newly_long_lived = 0;
    } else if (generation == OLDEST - 1) {
        newly_long_lived += survivors;
    }
}

/* The oldest also waits until it has grown by a quarter, or building a large structure would take
 * quadratic time. */
static bool is_due(int generation)
{
    return generations[generation].count > generations[generation].threshold &&
           (generation < OLDEST || newly_long_lived >= long_lived / 4);
}

void *cycles_allocate(size_t size)
{
    generations[0].count++;
    if (is_due(0))
        cycles_collect(is_due(2) ? 2 : is_due(1) ? 1 : 0);

    struct link *link = calloc(1, sizeof *link + size);
    if (!link)
        return NULL;
    link->outside = SETTLED;
    list_append(&generations[0].members, link, link);
    return object_of(link);
}

void cycles_free(struct object *object)
{
    struct link *link = (struct link *)object - 1;
    list_remove(link);
    free(link);
    if (generations[0].count > 0)
        generations[0].count--;
}

uint64_t cycles_collections(int generation)
{
    return generations[generation].collections;
}
