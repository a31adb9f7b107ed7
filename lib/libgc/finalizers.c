#include "libgc/layer.h"

#include <errno.h>

/* The frame from which this thread is running finalizers, or 0. A frame rather than a flag, because
 * a finalizer may leave by longjmp. */
static THREAD_LOCAL uintptr_t running_from;

static _Atomic uint64_t notified_at; /* the count of collections; exchanged to notify only once */

static void register_finalizer(void *block, struct finalizer finalizer,
                               finalizer_function **old_run, void **old_data)
{
    uintptr_t start = bridge.start_of(block);
    if (!finalizer.run || !start)
        finalizer = (struct finalizer){ 0 };
    if (start && !bridge.exchange_finalizer(start, &finalizer)) {
        warn_program("besom: no memory for the finalizer of %p\n", start);
        return;
    }
    if (old_run)
        *old_run = finalizer.run;
    if (old_data)
        *old_data = finalizer.data;
    KEEP_IN_REGISTER(block);
}

void GC_register_finalizer(void *block, finalizer_function *run, void *data,
                           finalizer_function **old_run, void **old_data)
{
    register_finalizer(block, (struct finalizer){ run, data, FINALIZE_ORDERED }, old_run, old_data);
}

void GC_register_finalizer_ignore_self(void *block, finalizer_function *run, void *data,
                                       finalizer_function **old_run, void **old_data)
{
    register_finalizer(block, (struct finalizer){ run, data, FINALIZE_IGNORING_SELF }, old_run,
                       old_data);
}

void GC_register_finalizer_no_order(void *block, finalizer_function *run, void *data,
                                    finalizer_function **old_run, void **old_data)
{
    register_finalizer(block, (struct finalizer){ run, data, FINALIZE_UNORDERED }, old_run,
                       old_data);
}

int GC_should_invoke_finalizers(void)
{
    return bridge.signals->libgc_finalizers_are_due;
}

int GC_invoke_finalizers(void)
{
    uintptr_t outer = running_from;
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    running_from = frame;
    int count = 0;
    struct finalizer finalizer = { 0 };
    for (void *block; (block = bridge.take_due(true, &finalizer)); count++) {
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
