/* Where a collection may run, and what it tells the program.
 *
 * A program that is written for libgc expects a collection only inside a call to libgc, on a thread
 * that holds the allocation lock. Its mark procedures and hooks count on that: they read structures
 * that are inconsistent at other times, or that the lock guards. So once it has any, Besom collects
 * only on such an errand, and never in malloc. While the program's code runs inside a collection
 * the thread is on none, so that code may call malloc wherever libgc would let it. */
#include "libgc/layer.h"
#include "os/clock.h"

/* libgc's numbers. */
enum {
    EVENT_START,
    EVENT_MARK_START,
    EVENT_MARK_END,
    EVENT_RECLAIM_START,
    EVENT_RECLAIM_END,
    EVENT_END,
    EVENT_BEFORE_STOP,
    EVENT_AFTER_STOP,
    EVENT_BEFORE_RESUMING,
    EVENT_AFTER_RESUMING,
    EVENT_THREAD_STOPPED,
    EVENT_THREAD_RESUMED,
};

static THREAD_LOCAL enum errand errand;
static THREAD_LOCAL bool is_in_pause;

static atomic_bool has_procedures; /* only ever set */

/* In nanoseconds. The collecting thread writes them; any reads the total. */
static struct {
    atomic_bool is_on;
    uint64_t pause_start, total;
} measurement;

/* It waits for a pause that another thread has already decided on. */
void events_involve_program(void)
{
    if (atomic_exchange(&has_procedures, true))
        return;
    besom_disable();
    besom_enable();
}

bool events_program_is_involved(void)
{
    return has_procedures || settings_have_hooks();
}

bool events_are_in_pause(void)
{
    return is_in_pause;
}

struct errand_state errand_begin(enum errand wanted)
{
    struct errand_state state = { errand, allocation_lock_enter() };
    errand = wanted;
    return state;
}

void errand_end(struct errand_state state)
{
    errand = state.outer;
    allocation_lock_leave(state.entered);
}

static bool asks_to_stop(void)
{
    enum errand outer = errand;
    errand = ERRAND_NONE;
    bool stops = GC_get_stop_func()();
    errand = outer;
    return stops;
}

static bool objects(void)
{
    if (GC_is_disabled() || (errand < ERRAND_REQUEST && GC_get_disable_automatic_collection()))
        return true;
    if (errand == ERRAND_NONE)
        return events_program_is_involved();
    if (!allocation_lock_is_mine())
        return events_program_is_involved();
    return errand != ERRAND_DEMAND && asks_to_stop();
}

static void announce(int event)
{
    event_hook *hook = GC_get_on_collection_event();
    if (hook)
        hook(event);
}

static void call(plain_hook *hook)
{
    if (hook)
        hook();
}

static void hear(enum client_event event)
{
    switch (event) {
    case CLIENT_START:
        marks_forget_overrides();
        announce(EVENT_START);
        call(GC_get_start_callback());
        break;
    case CLIENT_STOPPING:
        toggles_ask();
        announce(EVENT_BEFORE_STOP);
        if (measurement.is_on)
            measurement.pause_start = clock_now();
        break;
    case CLIENT_STOPPED:
        is_in_pause = true;
        members_announce(EVENT_THREAD_STOPPED);
        announce(EVENT_AFTER_STOP);
        break;
    case CLIENT_MARKING:
        announce(EVENT_MARK_START);
        break;
    case CLIENT_ROOTS:
        internals_drop_atomic_lists();
        call(GC_get_push_other_roots());
        break;
    case CLIENT_MARKED:
        announce(EVENT_MARK_END);
        break;
    case CLIENT_JUDGED:
        if (GC_get_find_leak())
            leaks_note();
        break;
    case CLIENT_RESUMING:
        announce(EVENT_BEFORE_RESUMING);
        members_announce(EVENT_THREAD_RESUMED);
        break;
    case CLIENT_RESUMED:
        is_in_pause = false;
        if (measurement.pause_start)
            STORE_RELAXED(measurement.total,
                          measurement.total + clock_now() - measurement.pause_start);
        announce(EVENT_AFTER_RESUMING);
        break;
    case CLIENT_END:
        announce(EVENT_RECLAIM_START);
        announce(EVENT_RECLAIM_END);
        announce(EVENT_END);
        break;
    }
}

static void listen(enum client_event event)
{
    enum errand outer = errand;
    errand = ERRAND_NONE;
    hear(event);
    errand = outer;
}

void events_attach(void)
{
    bridge.attach(objects, listen);
}

void GC_start_performance_measurement(void)
{
    measurement.is_on = true;
}

unsigned long GC_get_full_gc_total_time(void)
{
    return LOAD_RELAXED(measurement.total) / MILLISECOND;
}
