/* Toggle references. Before each pause the program says whether each is strong or weak: one may
 * turn strong while marking is concurrent. */
#include "libgc/layer.h"

enum { TOGGLE_DROP, TOGGLE_STRONG, TOGGLE_WEAK };

/* A block, so that it is scanned, and so that its link goes with it. */
struct toggle {
    struct toggle *next;
    void *strong;
    uintptr_t hidden; /* the object, complemented; a long link, so 0 once it is reclaimed */
};

static struct toggle *toggles; /* guarded by the allocation lock */

int GC_toggleref_add(void *object, int is_strong)
{
    if (!GC_get_toggleref_func())
        return STATUS_SUCCESS;
    struct toggle *toggle = besom_alloc(sizeof *toggle);
    if (!toggle)
        return STATUS_NO_MEMORY;
    *toggle = (struct toggle){ NULL, is_strong ? object : NULL, ~(uintptr_t)object };
    if (bridge.add_link((void **)&toggle->hidden, bridge.start_of(object), true) != 0)
        return STATUS_NO_MEMORY;
    bool entered = allocation_lock_insist();
    toggle->next = toggles;
    toggles = toggle;
    allocation_lock_leave(entered);
    KEEP_IN_REGISTER(object);
    return STATUS_SUCCESS;
}

void toggles_ask(void)
{
    object_question *ask = GC_get_toggleref_func();
    if (!ask || !allocation_lock_is_mine())
        return;
    for (struct toggle **link = &toggles, *toggle; (toggle = *link);) {
        int answer = toggle->hidden ? ask((void *)~toggle->hidden) : TOGGLE_DROP;
        toggle->strong = answer == TOGGLE_STRONG ? (void *)~toggle->hidden : NULL;
        if (answer == TOGGLE_DROP)
            *link = toggle->next;
        else
            link = &toggle->next;
    }
}
