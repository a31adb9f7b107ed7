/* Settings that are only stored, and calls that only tune libgc: Besom paces itself, marks in
 * parallel and incrementally, and accepts every interior pointer. */
#include "heap/heap.h"
#include "libgc/layer.h"

static void *return_null(size_t size)
{
    (void)size;
    return NULL;
}

#define DEFINE_SETTING(type, name, initial) \
    type GC_##name = initial;               \
    type GC_get_##name(void)                \
    {                                       \
        return LOAD_RELAXED(GC_##name);     \
    }                                       \
    void GC_set_##name(type value)          \
    {                                       \
        STORE_RELAXED(GC_##name, value);    \
    }

HOOKS(DEFINE_SETTING)
HINTS(DEFINE_SETTING)

static bool incremental_was_asked_for;

void GC_enable_incremental(void)
{
    GC_init();
    STORE_RELAXED(incremental_was_asked_for, true);
}

int GC_is_incremental_mode(void)
{
    return LOAD_RELAXED(incremental_was_asked_for);
}

void GC_exclude_static_roots(void *start, void *end)
{
    (void)start, (void)end;
}

int GC_expand_hp(size_t size)
{
    return size < BLOCK_BYTES_LIMIT;
}

void GC_register_displacement(size_t offset)
{
    (void)offset;
}

void GC_set_allocd_bytes_per_finalizer(size_t size)
{
    (void)size;
}

void GC_set_force_unmap_on_gcollect(int enabled)
{
    (void)enabled;
}

void GC_set_markers_count(unsigned count)
{
    (void)count;
}

void GC_set_min_bytes_allocd(size_t size)
{
    (void)size;
}

void GC_start_mark_threads(void)
{
}
