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

/* Puts a dead object on the list of those whose pointers are yet to be released, and returns the
 * list. The link takes the place of its first pointer, so that one is released now. */
static struct object *push_dead(struct object *object, struct object *dead)
{
    while (object->pointer_count > 0) {
        struct object *target = pointers_of(object)[0];
        pointers_of(object)[0] = dead;
        dead = object;
        if (!target || --target->count > 0)
            return dead;
        object = target;
    }
    deallocate(object);
    return dead;
}

/* Recursion would be shorter, and would overflow the stack on a long list. */
void object_destroy(struct object *object)
{
    for (struct object *dead = push_dead(object, NULL); dead;) {
        object = dead;
        dead = pointers_of(object)[0];
        for (size_t index = 1; index < object->pointer_count; index++) {
            struct object *target = pointers_of(object)[index];
            if (target && --target->count == 0)
                dead = push_dead(target, dead);
        }
        deallocate(object);
    }
}
