/* The checks of pointer arithmetic that a -DGC_DEBUG build makes. */
#include "libgc/layer.h"

enum { DISPLACEMENTS_MOST = 4096 };

static atomic_bool displacements[DISPLACEMENTS_MOST] = { true }; /* each is only ever set */

static void abort_for_two_objects(void *first, void *second)
{
    abort_program("GC_same_obj: %p and %p are not in the same object", first, second);
}

static void abort_for_displacement(void *address)
{
    abort_program("GC_is_valid_displacement: %p would not keep an object in libgc", address);
}

static void abort_for_invisible(void *address)
{
    abort_program("GC_is_visible: a pointer at %p would not be seen", address);
}

object_pair_hook *GC_same_obj_print_proc = abort_for_two_objects;
object_hook *GC_is_valid_displacement_print_proc = abort_for_displacement;
object_hook *GC_is_visible_print_proc = abort_for_invisible;

/* Besom accepts every interior pointer, so only the check below reads these. */
void GC_register_displacement(size_t offset)
{
    if (offset >= DISPLACEMENTS_MOST)
        abort_program("GC_register_displacement: %zu is too large", offset);
    displacements[offset] = true;
}

void *GC_is_valid_displacement(void *address)
{
    struct block_facts facts = bridge.describe(address);
    size_t offset = (uintptr_t)address - facts.start;
    if (facts.size && !GC_get_all_interior_pointers() &&
        !(offset < DISPLACEMENTS_MOST && displacements[offset]))
        GC_is_valid_displacement_print_proc(address);
    return address;
}

void *GC_is_visible(void *address)
{
    struct block_facts facts = bridge.describe(address);
    if ((uintptr_t)address % sizeof address || (facts.size && !facts.shows_word))
        GC_is_visible_print_proc(address);
    return address;
}

void *GC_same_obj(void *first, void *second)
{
    if (bridge.describe(first).start != bridge.describe(second).start)
        GC_same_obj_print_proc(first, second);
    return first;
}

void *GC_pre_incr(void **pointer, ptrdiff_t step)
{
    return *pointer = GC_is_valid_displacement(GC_same_obj((char *)*pointer + step, *pointer));
}

void *GC_post_incr(void **pointer, ptrdiff_t step)
{
    void *before = *pointer;
    GC_pre_incr(pointer, step);
    return before;
}
