#include "libgc/layer.h"

#include <errno.h>

static int status_of(int error)
{
    return !error            ? STATUS_SUCCESS
           : error == EEXIST ? STATUS_DUPLICATE
           : error == ENOENT ? STATUS_NOT_FOUND
                             : STATUS_NO_MEMORY;
}

static void **place_of(void **link)
{
    if (!link || (uintptr_t)link % sizeof *link)
        abort_program("%p cannot be a disappearing link: it is null or not aligned", (void *)link);
    return link;
}

static int add(void **link, const void *block, bool is_long)
{
    if (GC_get_find_leak())
        return STATUS_UNKNOWN;
    int error = bridge.add_link(place_of(link), bridge.start_of(block), is_long);
    KEEP_IN_REGISTER(block);
    return status_of(error);
}

int GC_register_disappearing_link(void **link)
{
    if (!bridge.start_of(link))
        abort_program("GC_register_disappearing_link: %p is not in an object", (void *)link);
    return add(link, link, false);
}

int GC_general_register_disappearing_link(void **link, const void *block)
{
    return add(link, block, false);
}

int GC_move_disappearing_link(void **link, void **destination)
{
    return status_of(bridge.move_link(link, place_of(destination), false));
}

int GC_unregister_disappearing_link(void **link)
{
    return bridge.remove_link(link, false) == 0;
}

int GC_register_long_link(void **link, const void *block)
{
    return add(link, block, true);
}

int GC_move_long_link(void **link, void **destination)
{
    return status_of(bridge.move_link(link, place_of(destination), true));
}

int GC_unregister_long_link(void **link)
{
    return bridge.remove_link(link, true) == 0;
}
