/* Settings that are stored for others to read, and calls that only tune libgc: Besom paces itself,
 * marks in parallel and incrementally, and accepts every interior pointer. */
#include "libgc/layer.h"

static void *return_null(size_t size)
{
    (void)size;
    return NULL;
}

/* Besom finds the threads' stacks by itself, which is all that libgc's does. */
static void push_nothing(void)
{
}

static int never_stop(void)
{
    return 0;
}

#define DEFINE_HIDDEN_SETTING(type, name, initial) static DEFINE_SETTING(type, name, initial)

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
HIDDEN_HOOKS(DEFINE_HIDDEN_SETTING)
HIDDEN_HINTS(DEFINE_HIDDEN_SETTING)

int GC_use_entire_heap;

bool settings_have_hooks(void)
{
    return GC_get_push_other_roots() != push_nothing || GC_get_start_callback() ||
           GC_get_on_collection_event() || GC_get_on_thread_event() || GC_get_toggleref_func() ||
           GC_get_await_finalize_proc() || GC_get_stop_func() != never_stop || GC_get_find_leak();
}

static unsigned long time_limit_nanoseconds;

void GC_set_time_limit_tv(struct time_limit value)
{
    GC_set_time_limit(value.milliseconds);
    STORE_RELAXED(time_limit_nanoseconds, value.nanoseconds);
}

struct time_limit GC_get_time_limit_tv(void)
{
    return (struct time_limit){ GC_get_time_limit(), LOAD_RELAXED(time_limit_nanoseconds) };
}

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

/* The kernel lifts the protection by itself, even for a system call's writes. */
int GC_incremental_protection_needs(void)
{
    return 0;
}

void GC_start_mark_threads(void)
{
}
