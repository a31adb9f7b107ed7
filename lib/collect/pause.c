#include "collect/pause.h"

#include "arch/optional_registers.h"
#include "arch/syscall.h"
#include "dirty/pages.h"
#include "heap/thread_heap.h"
#include "os/clock.h"
#include "os/descriptor.h"
#include "os/event_log.h"
#include "os/metadata.h"
#include "os/pagemap.h"
#include "roots/kernel_held.h"
#include "weak/annotations.h"
#include "world/world.h"

/* A smaller process keeps no descriptor open, at the price of opening one in each pause. */
#define DESCRIPTOR_HEAP_LEAST (16 * MIB)

const char *pause_begin(struct pause *pause)
{
    descriptors_prepare();
    lock_acquire(&annotations_lock);
    heap_lock_all();
    kernel_held_lock();
    /* Held only so that no thread is stopped with it: the pause needs metadata too. */
    lock_acquire(&metadata_lock);
    pause->start = pause->phase_start = clock_now();
    const char *failure = world_stop();
    lock_release(&metadata_lock);
    pause->stopped = !failure;
    pause->protection_keys = protection_keys_exchange(PROTECTION_KEYS_ALL_ALLOWED);
    pause_end_phase(pause, "stop");
    if (failure)
        return failure;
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
    root_memory_close();
    markers_catch_up();
    if (!heap.marking && !page_tracking_is_open() && heap.occupied < DESCRIPTOR_HEAP_LEAST)
        pagemap_rest();
    protection_keys_exchange(pause->protection_keys);
    kernel_held_unlock();
    heap_unlock_all();
    lock_release(&annotations_lock);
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

bool pause_mark_roots(const struct pause *pause, struct marker *marker, enum root_extent extent)
{
    /* The stack may be a block, to which only the stack pointer leads. */
    marker_mark(marker, pause->caller.spill);
    mark_from((struct range){ pause->caller.spill,
                              pause->caller.spill + SPILLED_WORDS * sizeof(uintptr_t) },
              marker);
    world_visit_registers(mark_from, marker);
    kernel_held_visit(mark_from, marker);
    return root_memory_visit(extent, marker_visit_root, marker);
}

static bool is_alive(pid_t thread)
{
    return world_has_thread(thread) || thread == raw_syscall(SYS_gettid);
}

void pause_hold_slots(void)
{
    thread_heaps_hold_slots(is_alive);
}
