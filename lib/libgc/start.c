#include "libgc/handover.h"
#include "libgc/kinds.h"

#include <stdlib.h>

enum { VERSION_MAJOR = 8, VERSION_MINOR = 2, VERSION_MICRO = 2 };

void *GC_least_plausible_heap_addr = (void *)UINTPTR_MAX;
void *GC_greatest_plausible_heap_addr;
int GC_parallel;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static atomic_bool has_started, has_ended; /* each is only ever set */
static unsigned markers_wanted;

__attribute__((constructor)) static void at_load(void)
{
    clients_refuse_missing();
    events_attach();
    allocation_lock_handle_forks();
    const char *preload = secure_getenv(CHILD_PRELOAD_VARIABLE);
    /* A script may reach its interpreter through env, which must pass the layer on. */
    if (preload && clients_exist()) {
        setenv("LD_PRELOAD", preload, 1);
        unsetenv(CHILD_PRELOAD_VARIABLE);
    }
}

void GC_set_markers_count(unsigned count)
{
    STORE_RELAXED(markers_wanted, count);
}

static void report_last_leaks(void)
{
    if (GC_get_find_leak())
        GC_gcollect();
}

/* Until now the program may have assigned to the variables. */
static void start(void)
{
    environment_obey();
    GC_set_all_interior_pointers(GC_all_interior_pointers);
    struct range addresses = bridge.start(LOAD_RELAXED(markers_wanted));
    GC_least_plausible_heap_addr = (void *)addresses.start;
    GC_greatest_plausible_heap_addr = (void *)addresses.end;
    GC_parallel = GC_get_parallel();
    bridge.check_limits();
    pace_catch_up();
    kinds_start();
    members_start();
    if (GC_get_find_leak())
        atexit(report_last_leaks);
    has_started = true;
}

void start_if_needed(void)
{
    if (UNLIKELY(!has_started))
        pthread_once(&once, start);
}

/* Besom holds nothing that a process must give back. */
void GC_deinit(void)
{
    has_ended = true;
}

void GC_init(void)
{
    start_if_needed();
}

int GC_is_init_called(void)
{
    return has_started && !has_ended;
}

unsigned GC_get_version(void)
{
    return VERSION_MAJOR << 16 | VERSION_MINOR << 8 | VERSION_MICRO;
}
