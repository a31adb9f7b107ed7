#include "collect/accounts.h"

#include "base/message.h"
#include "base/options.h"
#include "collect/collection.h"
#include "collect/idle.h"
#include "collect/pacer.h"
#include "collect/stats.h"
#include "dirty/dirty.h"
#include "os/event_log.h"

static struct collection_report report;
static size_t reclaimed_before, swept_before;

void accounts_open(bool young, bool concurrent)
{
    report = (struct collection_report){ .young = young,
                                         .concurrent = concurrent,
                                         .in_use_at_start = heap.in_use };
    reclaimed_before = heap.reclaimed;
    swept_before = heap.swept;
    if (collection_hooks.started)
        collection_hooks.started();
}

void accounts_note_twin(void)
{
    report.forked = true;
}

static void note_marked(const struct pause *pause)
{
    report.in_use_at_end = pause->in_use;
    report.marked = marking.marked_bytes;
    report.held = marking.held_bytes;
    report.untouched = marking.untouched_bytes;
    report.roots = marking.root_bytes;
    report.dirty = marking.written_bytes;
    report.steps = marking.steps;
    report.crowd = pause->crowd;
    report.fixed_time = pause->fixed_time;
    report.pause_time = pause->end - pause->start;
    stats.collections_young += report.young;
    stats.collections_full += !report.young;
    stats.collections_concurrent += report.concurrent;
    stats.collections_forked += report.forked;
    stats.live_bytes =
        size_min(report.marked + (report.young ? stats.live_bytes : 0), pause->in_use);
    /* Marker threads take only part of their time from the program. */
    if (report.concurrent)
        report.time += marking.helper_time / 3;
}

void accounts_note_pause(const struct pause *pause, bool ended_marking)
{
    stats_add_pause(pause->end - pause->start, report.young);
    report.time += pause->end - pause->start;
    if (ended_marking)
        note_marked(pause);
}

void accounts_note_work(const char *name, uint64_t start)
{
    report.time += event_log("assist", name, start) - start;
}

void accounts_close(void)
{
    report.reclaimed = heap.swept - swept_before;
    /* A program that asks for young collections itself will ask again. */
    bool was_asked_for = report.young && !pacer_uses_young();
    pacer_note_collection(&report);
    if (!report.young)
        idle_note_full_collection();
    if (!pacer_uses_young() && !was_asked_for && !options.stress)
        dirty_expect_no_harvest();
    if (collection_hooks.swept)
        collection_hooks.swept(size_excess(heap.reclaimed, reclaimed_before));
}

void accounts_note_skip(const char *reason)
{
    stats.collections_skipped++;
    if (collection_hooks.skipped)
        collection_hooks.skipped(reason);
    MESSAGE_ONCE("a collection was skipped, so memory may grow: %s", reason);
    pacer_note_skip(heap.in_use);
}
