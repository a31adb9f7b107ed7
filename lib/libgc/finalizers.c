#include "libgc/layer.h"

#include <errno.h>

/* The frame from which this thread is running finalizers, or 0. A frame rather than a flag, because
 * a finalizer may leave by longjmp. */
static THREAD_LOCAL uintptr_t running_from;

static _Atomic uint64_t notified_at; /* the count of collections; exchanged to notify only once */

static void register_finalizer(void *block, struct guest_finalizer finalizer,
                               finalizer_function **old_run, void **old_data)
{
    if (GC_get_find_leak())
        return;
    uintptr_t start = bridge.start_of(block);
    if (!finalizer.run || !start)
        finalizer = (struct guest_finalizer){ 0 };
    if (start && !bridge.exchange_finalizer(SERIES_FINALIZERS, start, &finalizer)) {
        warn_program("besom: no memory for the finalizer of %p\n", start);
        return;
    }
    if (old_run)
        *old_run = finalizer.run;
    if (old_data)
        *old_data = finalizer.data;
    KEEP_IN_REGISTER(block);
}

static void run_past_header(void *block, void *data)
{
    const struct closure *closure = data;
    closure->run((char *)block + GC_debug_header_size, closure->data);
}

/* A debugging object's finalizer is given the address that the program knows. */
static void register_for_debugging(void *object, struct guest_finalizer finalizer,
                                   finalizer_function **old_run, void **old_data)
{
    uintptr_t start = bridge.start_of(object);
    if (finalizer.run && start && start + GC_debug_header_size == (uintptr_t)object) {
        struct closure *closure = GC_get_find_leak() ? NULL : GC_malloc(sizeof *closure);
        if (!closure)
            return;
        *closure = (struct closure){ finalizer.run, finalizer.data };
        finalizer = (struct guest_finalizer){ run_past_header, closure, finalizer.rule };
    }
    struct closure old = { old_run ? *old_run : NULL, old_data ? *old_data : NULL };
    register_finalizer(object, finalizer, &old.run, &old.data);
    if (old.run == run_past_header && old.data)
        old = *(struct closure *)old.data;
    if (old_run)
        *old_run = old.run;
    if (old_data)
        *old_data = old.data;
}

#define DEFINE_REGISTRATION(name, how, rule)                                                   \
    void name(void *object, finalizer_function *run, void *data, finalizer_function **old_run, \
              void **old_data)                                                                 \
    {                                                                                          \
        how(object, (struct guest_finalizer){ run, data, rule }, old_run, old_data);           \
    }

#define DEFINE_REGISTRATIONS(suffix, rule)                              \
    DEFINE_REGISTRATION(GC_register_##suffix, register_finalizer, rule) \
    DEFINE_REGISTRATION(GC_debug_register_##suffix, register_for_debugging, rule)

DEFINE_REGISTRATIONS(finalizer, FINALIZE_ORDERED)
DEFINE_REGISTRATIONS(finalizer_ignore_self, FINALIZE_IGNORING_SELF)
DEFINE_REGISTRATIONS(finalizer_no_order, FINALIZE_UNORDERED)
DEFINE_REGISTRATIONS(finalizer_unreachable, FINALIZE_LAST)

void GC_set_await_finalize_proc(object_hook *value)
{
    bridge.signals->on_due = value;
}

object_hook *GC_get_await_finalize_proc(void)
{
    return bridge.signals->on_due;
}

void GC_finalize_all(void)
{
    while (bridge.make_all_due())
        GC_invoke_finalizers();
}

int GC_should_invoke_finalizers(void)
{
    return LOAD_RELAXED(bridge.signals->are_due[SERIES_FINALIZERS]);
}

int GC_invoke_finalizers(void)
{
    uintptr_t outer = running_from;
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    running_from = frame;
    int count = 0;
    struct guest_finalizer finalizer = { 0 };
    for (void *block; (block = bridge.take_due(SERIES_FINALIZERS, &finalizer)); count++) {
        finalizer.run(block, finalizer.data);
        KEEP_IN_REGISTER(block);
    }
    running_from = outer > frame ? outer : 0;
    return count;
}

static void notify(void)
{
    notifier_function *notifier = GC_get_finalizer_notifier();
    uint64_t collections = bridge.count_collections();
    if (notifier && notified_at != collections &&
        atomic_exchange(&notified_at, collections) != collections)
        notifier();
}

/* A finalizer that allocates does not start the next: a long queue would overflow the stack. */
void finalizers_attend(void)
{
    if (allocation_lock_is_mine())
        return;
    int saved_errno = errno;
    if (GC_get_finalize_on_demand())
        notify();
    else if ((uintptr_t)__builtin_frame_address(0) >= running_from)
        GC_invoke_finalizers();
    errno = saved_errno;
}
