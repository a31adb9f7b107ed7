#include "collect/accounts.h"

#include "base/message.h"
#include "base/options.h"
#include "collect/collection.h"
#include "collect/idle.h"
#include "collect/pacer.h"
#include "collect/stats.h"
#include "dirty/dirty.h"
#include "os/clock.h"
#include "os/event_log.h"

/* A shorter stall is in the trace only as the pauses and assists that it consists of. */
#define TRACED_STALL_LEAST (100 * MICROSECOND)

static struct collection_report report;
static bool
    was_to_be_concurrent; /* the last to be opened was, and then neither marked nor skipped */
static bool fell_back, work_is_aside;
static size_t reclaimed_before, swept_before;

void accounts_open(bool young, bool concurrent)
{
    fell_back = was_to_be_concurrent && stats_long_pause_reason;
    was_to_be_concurrent = concurrent;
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

static enum marking_way way_of_marking(void)
{
    if (report.concurrent)
        return report.forked ? MARKING_FORKED : MARKING_CONCURRENT;
    return fell_back || !options.concurrent ? MARKING_STOPPED : MARKING_BRIEF;
}

static void note_marked(const struct pause *pause)
{
    was_to_be_concurrent = stats_notes.is_skipping = false;
    if (!report.young)
        stats_notes.way = way_of_marking();
    report.in_use_at_end = pause->in_use;
    report.marked = marking.marked_bytes;
    report.scanned = marking.scanned_bytes;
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
    if (work_is_aside)
        stats_add_stall(pause->end - pause->start);
    report.time += pause->end - pause->start;
    if (ended_marking)
        note_marked(pause);
}

void accounts_note_work(const char *name, uint64_t start)
{
    report.time += event_log(work_is_aside ? "concurrent" : "assist", name, start) - start;
}

void accounts_set_aside(bool is_aside)
{
    work_is_aside = is_aside;
}

void accounts_note_stall(uint64_t start)
{
    uint64_t end = clock_now();
    if (end - start >= TRACED_STALL_LEAST)
        end = event_log("stall", "stall", start);
    stats_add_stall(end - start);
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
    was_to_be_concurrent = false;
    if (reason == pause_untimely) {
        stats_notes.untimely_pauses++;
        return;
    }
    stats_notes.skip_reason = reason;
    stats_notes.is_skipping = true;
    stats.collections_skipped++;
    if (collection_hooks.skipped)
        collection_hooks.skipped(reason);
    MESSAGE_ONCE("a collection was skipped, so memory may grow: %s", reason);
    pacer_note_skip(heap.in_use);
}
