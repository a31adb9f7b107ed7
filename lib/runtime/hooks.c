#include "runtime/hooks.h"

#include "collect/helpers.h"
#include "heap/block.h"
#include "os/page_tracking.h"
#include "os/pagemap.h"
#include "os/region.h"
#include "runtime/collection.h"
#include "runtime/collector.h"
#include "runtime/final_snapshot.h"
#include "runtime/listener.h"
#include "runtime/process.h"

/* Starts Besom if need be. False in a vfork child. */
static bool is_ours(void)
{
    process_start();
    return process_is_own();
}

void runtime_before_page_change(const void *start, size_t size)
{
    struct range pages = { (uintptr_t)start, (uintptr_t)start + size };
    if ((!range_size(range_overlap(pages, heap_small_area())) &&
         !range_size(range_overlap(pages, heap_large_area()))) ||
        !is_ours())
        return;
    uint64_t mask = collector_enter();
    blocks_add_flags(pages, FLAG_GUARDED);
    STORE_RELAXED(heap.any_guarded, true);
    /* A marker that has already decided to read these pages directly must finish first. */
    if (collection_phase() == PHASE_MARKING) {
        work_recall();
        work_end_recall();
    }
    collector_leave(mask);
}

static void tighten(void)
{
    if (collection_phase() == PHASE_MARKING)
        collection_abandon_marking();
    window_tighten();
}

void runtime_before_address_limit(void)
{
    if (is_ours())
        collector_call(tighten);
}

static void prepare_for_confinement(void)
{
    collector_add_disables(1);
    helpers_stop();
    final_snapshot_withdraw();
    if (!collector_is_forbidden())
        pagemap_keep_open();
    else if (collection_phase() == PHASE_MARKING)
        collection_abandon_marking();
    while (collector_is_forbidden() && collection_phase() == PHASE_SWEEPING)
        collection_sweep(SIZE_MAX);
}

void runtime_before_confinement(void)
{
    if (!is_ours())
        return;
    listener_suspend();
    collector_call(prepare_for_confinement);
}

void runtime_after_confinement(void)
{
    if (!is_ours())
        return;
    uint64_t mask = collector_enter();
    collector_add_disables(-1);
    final_snapshot_promise();
    collector_leave(mask);
    listener_resume();
}

void runtime_before_untracked_writes(void)
{
    if (!is_ours())
        return;
    uint64_t mask = collector_enter();
    page_tracking_forbid();
    page_tracking_close();
    collector_leave(mask);
}

void runtime_forbid_collection(const char *reason)
{
    collector_forbid(reason);
    page_tracking_forbid();
}
