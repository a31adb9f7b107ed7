/* Disclaim procedures. libgc calls one as it sweeps, with the allocation lock held and the program
 * running. Here a pause keeps each dead object of such a kind, and lists it. The procedure is then
 * called under that same lock, and the object is freed if it agrees.
 *
 * Until then the program may find the object by a hidden pointer, and say so with GC_set_mark_bit.
 * That needs the lock too, and takes it off the list. All that it reaches was kept with it. */
#include "libgc/kinds.h"

enum { CLOSURE_BIT = 1 };

static int finalized_kind; /* 0 until it is made, under the allocation lock */

static void disclaim(void *object, void *kind)
{
    if (((const struct kind *)kind)->disclaim(object))
        disclaimer_register(kind, (uintptr_t)object);
    else
        bridge.free(object);
}

bool disclaimer_register(const struct kind *kind, uintptr_t object)
{
    struct guest_finalizer finalizer = { disclaim, (void *)kind,
                                         kind->protects_referents ? FINALIZE_ORDERED
                                                                  : FINALIZE_UNORDERED };
    return bridge.exchange_finalizer(SERIES_DISCLAIMERS, object, &finalizer);
}

void disclaimers_attend(void)
{
    if (!allocation_lock_insist())
        return;
    struct guest_finalizer finalizer = { 0 };
    for (void *object; (object = bridge.take_due(SERIES_DISCLAIMERS, &finalizer));)
        finalizer.run(object, finalizer.data);
    allocation_lock_leave(true);
}

void GC_register_disclaim_proc(int number, object_question *procedure, int protects_referents)
{
    struct kind *kind = kind_numbered(number);
    if (GC_get_find_leak())
        return;
    events_involve_program();
    kind->disclaim = procedure;
    kind->protects_referents = protects_referents;
    __atomic_store_n(&kind->needs_registration, true, __ATOMIC_RELEASE);
}

static int run_closure(void *object)
{
    uintptr_t word = *(uintptr_t *)object;
    const struct closure *closure = (const struct closure *)(word - CLOSURE_BIT);
    if (word & CLOSURE_BIT)
        closure->run((uintptr_t *)object + 1, closure->data);
    return 0;
}

void GC_init_finalized_malloc(void)
{
    start_if_needed();
    bool entered = allocation_lock_insist();
    if (!finalized_kind) {
        GC_register_displacement(sizeof(uintptr_t));
        finalized_kind = (int)GC_new_kind(NULL, BY_LENGTH, true, true);
        GC_register_disclaim_proc(finalized_kind, run_closure, true);
    }
    allocation_lock_leave(entered);
}

void *GC_finalized_malloc(size_t size, const struct closure *closure)
{
    if (!finalized_kind)
        abort_program("GC_finalized_malloc: GC_init_finalized_malloc has not been called");
    uintptr_t *object =
        kind_allocate(&kinds[finalized_kind], size_min(size, SIZE_MAX / 2) + sizeof *object);
    if (!object)
        return NULL;
    *object = (uintptr_t)closure | CLOSURE_BIT;
    return object + 1;
}
