#include "libgc/handover.h"
#include "libgc/layer.h"

#include <stdlib.h>

enum { VERSION_MAJOR = 8, VERSION_MINOR = 2, VERSION_MICRO = 2 };

static bool has_started; /* only ever set */

static bool objects_to_collection(void)
{
    return GC_is_disabled();
}

__attribute__((constructor)) static void at_load(void)
{
    clients_refuse_missing();
    bridge.attach(objects_to_collection);
    allocation_lock_handle_forks();
    const char *preload = secure_getenv(CHILD_PRELOAD_VARIABLE);
    /* A script may reach its interpreter through env, which must pass the layer on. */
    if (preload && clients_exist()) {
        setenv("LD_PRELOAD", preload, 1);
        unsetenv(CHILD_PRELOAD_VARIABLE);
    }
}

/* Until now the program may have assigned to the variable. */
void start_if_needed(void)
{
    if (LIKELY(LOAD_RELAXED(has_started)))
        return;
    GC_set_all_interior_pointers(GC_all_interior_pointers);
    bridge.check_limits();
    STORE_RELAXED(has_started, true);
}

void GC_init(void)
{
    start_if_needed();
}

int GC_is_init_called(void)
{
    return LOAD_RELAXED(has_started);
}

unsigned GC_get_version(void)
{
    return VERSION_MAJOR << 16 | VERSION_MINOR << 8 | VERSION_MICRO;
}
