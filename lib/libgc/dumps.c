/* The collector's state, on standard output. The text is Besom's own, and is for people to read. */
#include "libgc/kinds.h"

void GC_dump_named(const char *name)
{
    start_if_needed();
    struct heap_usage usage = bridge.measure();
    if (name)
        GC_printf("besom: dump %s\n", name);
    else
        GC_printf("besom: dump after collection %zu\n", GC_get_gc_no());
    GC_printf("  heap %zu, in use %zu, uncollectable %zu, returned %zu, ever reclaimed %zu bytes\n",
              usage.held, usage.in_use, GC_get_non_gc_bytes(), usage.returned, usage.reclaimed);
}

void GC_dump(void)
{
    GC_dump_named(NULL);
}

/* Objects of one kind and size, in order of address. */
struct stretch {
    struct block_facts first;
    size_t count;
};

static void print_stretch(const struct stretch *stretch)
{
    if (stretch->count)
        GC_printf("  from %p: %zu marked objects of kind %d and %zu bytes\n",
                  (void *)stretch->first.start, stretch->count, kind_of(&stretch->first)->number,
                  stretch->first.size);
}

static void extend(const struct block_facts *object, void *context)
{
    struct stretch *stretch = context;
    if (object->shape != stretch->first.shape || object->size != stretch->first.size) {
        print_stretch(stretch);
        *stretch = (struct stretch){ *object, 0 };
    }
    stretch->count++;
}

void GC_dump_regions(void)
{
    struct stretch stretch = { 0 };
    start_if_needed();
    if (events_are_in_pause())
        bridge.visit_guests_in_pause(true, extend, &stretch);
    else
        bridge.visit_marked_guests(extend, &stretch);
    print_stretch(&stretch);
}

static void print_registration(const char *what, uintptr_t address, uintptr_t value)
{
    GC_printf("  %s at %p: %p\n", what, (void *)address, (void *)value);
}

void GC_dump_finalization(void)
{
    if (!events_are_in_pause())
        bridge.visit_registered(print_registration);
}

/* Each is always empty. */
void GC_print_free_list(int kind, size_t granules)
{
    (void)kind, (void)granules;
}
