#include "object.h"

#include "cycles.h"
#include "meter.h"

#include <err.h>
#include <stdlib.h>

enum strategy strategy;

static void *allocate(size_t size, bool has_pointers)
{
    switch (strategy) {
    case REFCOUNT:
        return calloc(1, size);
    case REFCOUNT_CYCLES:
        return has_pointers ? cycles_allocate(size) : calloc(1, size);
    case TRACING:
        return besom_alloc(size);
    default:
        return besom_alloc_tracked(size);
    }
}

void *object_new(size_t size, uint16_t pointer_count)
{
    meter_tick();
    struct object *object = allocate(size, pointer_count > 0);
    if (!object)
        errx(EXIT_FAILURE, "out of memory");
    *object = (struct object){ .count = 1, .pointer_count = pointer_count };
    return object;
}

static void deallocate(struct object *object)
{
    if (strategy == REFCOUNT_CYCLES && object->pointer_count > 0)
        cycles_free(object);
    else
        free(object);
}

/* Releases one pointer of a dead object. If that kills its target too, the target joins the list
 * of the dead, which is linked through first pointers; so that pointer is released in its turn. */
static struct object *bury(struct object *target, struct object *dead)
{
    while (target && --target->count == 0) {
        if (target->pointer_count == 0) {
            deallocate(target);
            break;
        }
        struct object *first = pointers_of(target)[0];
        pointers_of(target)[0] = dead;
        dead = target;
        target = first;
    }
    return dead;
}

/* Recursion would be shorter, and would overflow the stack on a long list. */
void object_destroy(struct object *object)
{
    object->count = 1;
    for (struct object *dead = bury(object, NULL); dead;) {
        object = dead;
        dead = pointers_of(object)[0];
        for (size_t index = 1; index < object->pointer_count; index++)
            dead = bury(pointers_of(object)[index], dead);
        deallocate(object);
    }
}
