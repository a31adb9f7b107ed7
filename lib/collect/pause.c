#include "collect/pause.h"

#include "arch/optional_registers.h"
#include "arch/signal_context.h"
#include "arch/syscall.h"
#include "base/options.h"
#include "dirty/dirty.h"
#include "heap/thread_heap.h"
#include "mark/helpers.h"
#include "os/descriptor.h"
#include "os/event_log.h"
#include "os/pagemap.h"
#include "roots/kernel_held.h"
#include "roots/survey.h"
#include "world/program_signals.h"
#include "world/world.h"

/* A smaller process keeps no descriptor open, at the price of opening one in each pause. */
#define DESCRIPTOR_HEAP_LEAST (16 * MIB)

/* Smaller roots are not worth starting page tracking for. */
#define WATCHED_ROOTS_LEAST (4 * MIB)

static size_t unwatched_root_bytes; /* when they were last scanned whole */

const char pause_untimely[] = "the program was stopped in its own code";

struct inquiry {
    const volatile uintptr_t *handler_frame;
    size_t threads;
    bool is_timely;
};

static void check_waiting(const struct stopped_thread *thread, void *context)
{
    struct inquiry *inquiry = context;
    if (inquiry->threads++)
        return;
    uintptr_t depth = thread->context ? context_stack_pointer(thread->context) : thread->spill;
    bool is_in_handler = thread->id == raw_syscall(SYS_getpid) && depth < *inquiry->handler_frame;
    inquiry->is_timely =
        !is_in_handler && (!thread->context || context_is_in_call(thread->context));
}

/* A program with one thread may have a pointer in pieces between two calls, as a generic swap does,
 * and nothing else would ever stop it there. So it must be waiting, and not in a signal handler.
 * The threads are counted, because libc never forgets that there has been a second. */
static bool is_timely(const volatile uintptr_t *handler_frame)
{
    struct inquiry inquiry = { .handler_frame = handler_frame };
    world_visit_threads(check_waiting, &inquiry);
    return inquiry.threads != 1 || (inquiry.is_timely && !program_signals_bypass_stubs());
}

const char *pause_hold_program(const volatile uintptr_t *handler_frame)
{
    descriptors_prepare();
    const char *failure = world_hold(LOCK_BIT(LOCK_ANNOTATIONS) | LOCKS_OF_HEAP, 0);
    if (failure)
        return failure == world_lock_is_busy ? pause_untimely : failure;
    if (!handler_frame || is_timely(handler_frame))
        return NULL;
    world_let_go();
    return pause_untimely;
}

const char *pause_begin(struct pause *pause)
{
    descriptors_prepare();
    const char *failure = world_stop(LOCK_BIT(LOCK_ANNOTATIONS) | LOCKS_OF_HEAP, FOREVER);
    pause->start = pause->phase_start = world_stop_time();
    pause->stopped = !failure;
    pause->protection_keys = protection_keys_exchange(PROTECTION_KEYS_ALL_ALLOWED);
    pause_end_phase(pause, "stop");
    if (failure)
        return failure;
    if (pause->caller.handler_frame && !is_timely(pause->caller.handler_frame))
        return pause_untimely;
    thread_heaps_end_fresh();
    if ((failure = root_memory_open()))
        return failure;
    root_memory_leave_out((struct range){ pause->caller.deepest, pause->caller.spill });
    root_memory_leave_out_dead_stack(frame_of_spill(pause->caller.spill));
    world_visit_frames(root_memory_leave_out_dead_stack);
    return NULL;
}

void pause_end(struct pause *pause, const char *name)
{
    survey_leave_pause();
    root_memory_close();
    markers_catch_up();
    if (pause->stopped && !heap.marking && !dirty_is_tracking() &&
        heap.occupied < DESCRIPTOR_HEAP_LEAST)
        pagemap_rest();
    protection_keys_exchange(pause->protection_keys);
    if (pause->stopped)
        world_resume();
    pause->end = event_log("pause", name, pause->start);
}

uint64_t pause_end_phase(struct pause *pause, const char *name)
{
    uint64_t start = pause->phase_start;
    pause->phase_start = event_log("phase", name, start);
    return pause->phase_start - start;
}

static void mark_from(struct range range, void *marker)
{
    marker_visit_root(range, ROOT_DIRECT, marker);
}

static bool should_watch_roots(void)
{
    return options.page_tracking &&
           (dirty_is_tracking() || unwatched_root_bytes >= WATCHED_ROOTS_LEAST) &&
           dirty_start_tracking() && memory_copy_is_allowed();
}

size_t pause_unwatchable_root_bytes(void)
{
    return should_watch_roots() ? 0 : size_min(unwatched_root_bytes, root_memory_large_bytes());
}

void pause_note_roots_of_twin(void)
{
    unwatched_root_bytes = marking.root_bytes;
}

void pause_mark_roots(struct pause *pause, struct marker *marker, enum root_extent extent)
{
    if (extent >= ROOTS_ALL_AND_WATCH && !should_watch_roots())
        extent = ROOTS_ALL;
    /* The stack may be a block, to which only the stack pointer leads. */
    marker_mark(marker, pause->caller.spill);
    mark_from((struct range){ pause->caller.spill,
                              pause->caller.spill + SPILLED_WORDS * sizeof(uintptr_t) },
              marker);
    world_visit_registers(mark_from, marker);
    kernel_held_visit(mark_from, marker);
    bool shares = helpers_are_running() && !heap.marking && extent == ROOTS_ALL && !marking.witness;
    if (!root_memory_visit(extent, shares ? marker_share_root : marker_visit_root, marker))
        marking.failed = true;
    if (extent == ROOTS_ALL)
        unwatched_root_bytes = marker->root_bytes;
    pause->crowd = (struct crowd){ world_thread_count(), root_memory_mappings()->count,
                                   root_memory_small_bytes(), survey_bytes() };
    pause_end_phase(pause, "roots");
    pause->fixed_time = pause->phase_start - pause->start;
}

static bool is_alive(pid_t thread)
{
    return world_has_thread(thread) || thread == raw_syscall(SYS_gettid);
}

void pause_drop_ended_threads(void)
{
    thread_heaps_drop_ended(is_alive);
}

void pause_hold_slots(void)
{
    pause_drop_ended_threads();
    thread_heaps_hold_slots();
}
