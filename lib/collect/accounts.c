#include "collect/accounts.h"

#include "alloc/idle.h"
#include "audit/pace.h"
#include "base/message.h"
#include "base/options.h"
#include "collect/stats.h"
#include "dirty/lifting.h"
#include "heap/heap.h"
#include "heap/sweep.h"
#include "mark/helpers.h"
#include "os/clock.h"
#include "os/event_log.h"
#include "os/helper_thread.h"
#include "os/task_room.h"
#include "process/process.h"
#include "report/trace.h"

/* A young pause that takes longer than this to mark gives way to a concurrent collection. */
#define YOUNG_BUDGET (2 * MILLISECOND)

/* An assist lasts in proportion to what has been allocated since the last one. */
#define ASSIST_TIME_PER_BYTE 6
#define ASSIST_TIME_LEAST (20 * MICROSECOND)
#define ASSIST_TIME_MOST (250 * MICROSECOND)
#define LATE_ASSIST_FACTOR 3

/* Marking goes round after the program's changes until a round is this small and this recent. */
#define SMALL_ROUND_BYTES (384 * KIB)
#define RECENT_ROUND_TIME (3 * MILLISECOND)
#define ROUNDS_MOST 24
#define FINISH_BUDGET MILLISECOND /* doubled at each retry */
#define RETRIES_MOST 10

static _Atomic enum collection_phase phase;
static struct caller caller;
static struct collection_report report;
static size_t reclaimed_before, swept_before;

static struct {
    unsigned rounds, retries;
    bool throttled; /* the program changes things as fast as they are marked, so it must assist */
    bool unaided;   /* there is no marker thread */
    size_t scanned; /* marking.scanned_bytes when this round began */
    size_t last_round; /* bytes that the one before scanned */
    uint64_t round_start;
    size_t assisted_at; /* bytes in use at the last assist */
} concurrent;

enum collection_phase collection_phase(void)
{
    return atomic_load_explicit(&phase, memory_order_relaxed);
}

void collection_set_caller(struct caller now)
{
    caller = now;
}

void collection_note_skip(const char *reason)
{
    stats.collections_skipped++;
    audit_note_skip(reason);
    MESSAGE_ONCE("a collection was skipped, so memory may grow: %s", reason);
    pacer_note_skip(heap.in_use);
}

static void read_limits(void)
{
    pacer_read_limit();
    if (phase == PHASE_IDLE)
        task_room_read_limit();
}

static struct cycle new_cycle(void (*inspect)(void))
{
    return (struct cycle){ .pause.caller = caller,
                           .inspect = inspect ? inspect : process.inspect,
                           .prepare = report.young ? NULL : read_limits };
}

static void start_report(bool young, bool is_concurrent)
{
    report = (struct collection_report){ .young = young,
                                         .concurrent = is_concurrent,
                                         .in_use_at_start = heap.in_use };
    reclaimed_before = heap.reclaimed;
    swept_before = heap.swept;
    trace_heap_size();
}

static void note_marked(const struct cycle *cycle)
{
    report.in_use_at_end = cycle->in_use;
    report.marked = marking.marked_bytes;
    report.held = marking.held_bytes;
    report.untouched = marking.untouched_bytes;
    report.roots = marking.root_bytes;
    report.dirty = marking.written_bytes;
    report.fixed_time = cycle->fixed_time;
    report.pause_time = cycle->pause.end - cycle->pause.start;
    stats.collections_young += report.young;
    stats.collections_full += !report.young;
    stats.collections_concurrent += report.concurrent;
    stats.live_bytes =
        size_min(report.marked + (report.young ? stats.live_bytes : 0), cycle->in_use);
    /* Marker threads take only part of their time from the program. */
    if (report.concurrent)
        report.time += marking.helper_time / 3;
}

static bool conclude(const struct cycle *cycle, enum cycle_outcome outcome)
{
    uint64_t duration = cycle->pause.end - cycle->pause.start;
    stats_add_pause(duration, report.young);
    report.time += duration;
    if (outcome == CYCLE_MARKED)
        note_marked(cycle);
    if (outcome == CYCLE_SKIPPED) {
        cycle_abandon();
        collection_note_skip(cycle->failure);
    }
    phase = outcome == CYCLE_MARKED       ? PHASE_SWEEPING
            : outcome == CYCLE_UNFINISHED ? PHASE_MARKING
                                          : PHASE_IDLE;
    return outcome != CYCLE_SKIPPED;
}

bool collection_start_young(bool may_give_up)
{
    start_report(true, false);
    struct cycle cycle = new_cycle(NULL);
    bool has_alternative = may_give_up && pacer_expects_long_mark(heap.in_use);
    enum cycle_outcome outcome =
        cycle_collect_young(&cycle, has_alternative ? YOUNG_BUDGET : NO_DEADLINE);
    if (outcome == CYCLE_GAVE_UP)
        pacer_note_young_failure(cycle.pause.end - cycle.pause.start);
    return conclude(&cycle, outcome);
}

bool collection_start_full(void (*inspect)(void))
{
    start_report(false, false);
    struct cycle cycle = new_cycle(inspect);
    unsigned helpers = pacer_expects_parallel_gain(heap.in_use) ? helpers_marker_count() - 1 : 0;
    return conclude(&cycle, cycle_collect_full(&cycle, helpers));
}

/* About a third of the cores mark, and the rest stay the program's. */
static void call_helpers(void)
{
    helpers_start((helpers_marker_count() + 1) / 3);
    STORE_RELAXED(concurrent.unaided, !helpers_are_running());
}

bool collection_start_concurrent(void)
{
    start_report(false, true);
    struct cycle cycle = new_cycle(NULL);
    pacer_note_concurrent_start(heap.in_use);
    enum cycle_outcome outcome = cycle_start_concurrent(&cycle);
    concurrent = (typeof(concurrent)){ .last_round = SIZE_MAX, .assisted_at = heap.in_use };
    bool started = conclude(&cycle, outcome);
    if (outcome == CYCLE_GAVE_UP)
        return collection_start_full(NULL);
    if (started)
        call_helpers();
    return started;
}

bool collection_should_assist(void)
{
    return LOAD_RELAXED(concurrent.throttled) || pacer_is_behind(heap.in_use, marking.marked_bytes);
}

bool collection_marking_needs_attention(void)
{
    return collection_should_assist() || work_is_finished() || helper_threads_are_in_the_way();
}

static void assist(uint64_t duration)
{
    uint64_t start = clock_now();
    cycle_assist(start + duration);
    report.time += event_log("assist", "assist", start) - start;
    concurrent.assisted_at = heap.in_use;
}

static bool is_ready_to_finish(void)
{
    size_t scanned = marking.scanned_bytes - concurrent.scanned;
    bool shrinking = scanned < concurrent.last_round / 4 * 3;
    bool at_its_least = scanned <= SMALL_ROUND_BYTES || (!shrinking && concurrent.throttled);
    bool recent = clock_now() - concurrent.round_start < RECENT_ROUND_TIME + scanned / 2;
    if (concurrent.rounds > 0 && (!shrinking || concurrent.unaided))
        STORE_RELAXED(concurrent.throttled, true);
    concurrent.last_round = scanned;
    return concurrent.rounds >= ROUNDS_MOST || (concurrent.rounds > 0 && at_its_least && recent);
}

static void start_round(void)
{
    concurrent.rounds++;
    concurrent.scanned = marking.scanned_bytes;
    concurrent.round_start = clock_now();
    cycle_queue_changes();
    call_helpers();
}

static bool try_to_finish(void)
{
    struct cycle cycle = new_cycle(NULL);
    uint64_t budget =
        concurrent.retries < RETRIES_MOST ? FINISH_BUDGET << concurrent.retries : NO_DEADLINE;
    bool went_on = conclude(&cycle, cycle_finish_concurrent(&cycle, budget));
    if (phase == PHASE_MARKING) {
        concurrent.retries += cycle.was_late;
        concurrent.last_round = SIZE_MAX;
        call_helpers();
    }
    return went_on;
}

static bool end_round(void)
{
    if (is_ready_to_finish())
        return try_to_finish();
    start_round();
    return true;
}

bool collection_advance_marking(size_t request)
{
    if (helper_threads_are_in_the_way())
        helper_threads_move_aside();
    if (pacer_is_overdue(heap.in_use + request))
        return collection_finish_marking();
    if (!work_is_finished()) {
        size_t owed = size_excess(heap.in_use, concurrent.assisted_at) * ASSIST_TIME_PER_BYTE;
        uint64_t slice = size_min(size_max(owed, ASSIST_TIME_LEAST), ASSIST_TIME_MOST);
        assist(size_max(slice, request / 2) *
               (pacer_is_late(heap.in_use) ? LATE_ASSIST_FACTOR : 1));
        return true;
    }
    bool calls_are_rare = clock_now() - concurrent.round_start > 10 * RECENT_ROUND_TIME;
    if (!end_round())
        return false;
    /* The round would be stale again by the time that this thread came back. */
    if (phase == PHASE_MARKING && calls_are_rare && concurrent.rounds > 1) {
        assist(FINISH_BUDGET);
        return !work_is_finished() || end_round();
    }
    return true;
}

bool collection_finish_marking(void)
{
    STORE_RELAXED(concurrent.throttled, true);
    bool going = true;
    while (going && phase == PHASE_MARKING) {
        assist(100 * MILLISECOND);
        going = !work_is_finished() || end_round();
        trace_flush();
    }
    return going;
}

void collection_wind_up(void)
{
    cycle_abandon();
    while (phase == PHASE_SWEEPING && !sweep_some(SIZE_MAX))
        continue;
    phase = PHASE_IDLE;
}

void collection_sweep(size_t most)
{
    uint64_t start = clock_now();
    bool finished = sweep_some(most);
    report.time += event_log("assist", "sweep", start) - start;
    if (!finished)
        return;
    report.reclaimed = heap.swept - swept_before;
    /* A program that asks for young collections itself will ask again. */
    bool was_asked_for = report.young && !pacer_uses_young();
    pacer_note_collection(&report);
    if (!report.young)
        idle_note_full_collection();
    if (!pacer_uses_young() && !was_asked_for && !options.stress)
        protection_lift();
    trace_swept(size_excess(heap.reclaimed, reclaimed_before));
    phase = PHASE_IDLE;
}

void collection_reset_after_fork(void)
{
    cycle_reset_after_fork();
    if (phase == PHASE_MARKING)
        phase = PHASE_IDLE;
}
