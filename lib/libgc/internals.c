/* Variables that libgc exports though no installed header declares them. */
#include "libgc/kinds.h"

/* Besom has none of this state. It is here so that a program which names it still loads. */
uintptr_t GC_arrays[0x2c9f0 / sizeof(uintptr_t)];

/* Old inline allocators push onto these and pop from them. Besom never fills them. */
static void *lists[KIND_ATOMIC_UNCOLLECTABLE + 1][FREE_LIST_COUNT];

void **const GC_aobjfreelist_ptr = lists[KIND_ATOMIC];
void **const GC_objfreelist_ptr = lists[KIND_NORMAL];
void **const GC_uobjfreelist_ptr = lists[KIND_UNCOLLECTABLE];
void **const GC_auobjfreelist_ptr = lists[KIND_ATOMIC_UNCOLLECTABLE];

/* Its links lie in atomic objects, and so would not keep the rest of the list. */
void internals_drop_atomic_lists(void)
{
    for (size_t granules = 0; granules < FREE_LIST_COUNT; granules++)
        if (lists[KIND_ATOMIC][granules])
            lists[KIND_ATOMIC][granules] = NULL;
}
