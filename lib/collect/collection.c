/* Why each kind of collection finds every live block.
 *
 * Full: the program is stopped, so marking from all roots is a plain graph search.
 *
 * Young: marks are sticky, and a marked block is old. When a collection ends, every live block is
 * old. So a young block can be reached from an old one, or from a page of a watched root, only
 * through a store made since then, and each such store has dirtied a card or a page. Marking from
 * those and from the other roots, through young blocks only, finds every live young block.
 *
 * Concurrent: this is incremental update. Blocks are allocated unmarked. The invariant is that each
 * pointer in a marked block, or in a watched root, that leads to an unmarked block lies in queued
 * work or on a dirty card or page, or was stored by a barrier that still holds it in a register:
 *   - Cards and pages are cleaned once without being read, before any block is scanned.
 *   - A block is marked before it is scanned. A store that the scan misses comes after it, and
 *     dirties the card or page.
 *   - A harvest cleans first and reads after. It sees every store before the cleaning, and any
 *     later one dirties again. It passes over unmarked blocks, whose whole scan is still to come.
 *   - Work is never dropped. If the pool overflows, every marked block is scanned again.
 * The last pause marks from the registers and all other roots, harvests once more and drains.
 * Nothing is then queued or dirty, so whatever is reachable is marked. If that pause runs out of
 * time, its work stays queued and the invariant still holds.
 *
 * Work names memory, not blocks, and the program changes blocks while their work waits:
 *   - Freed. Its work scans memory that no longer matters. That stays readable, because no page is
 *     unmapped and no span changes its class until marking ends.
 *   - Its slot is used again. From a thread's cache it keeps its mark, and is a marked block
 *     being written. Any other way it is unmarked, of whatever kind, and its whole scan is to come.
 *     A marker that overlooks the change marks it, and scans it after that, like any other.
 *   - Shrunk in place. That frees its tail.
 *   - Grown in place. Its work stops short of the new tail, and the cleaning may forget stores to
 *     that. So the tail is listed as a gain, which only a harvest takes, and scans. No harvest is
 *     queued until the cleaning is over.
 *   - Moved by realloc. The old block holds the pointers until the new one has them, with its cards
 *     or pages dirty. Where pages move instead of bytes, they are a gain, in one step for a pause.
 *   - Protected, or mapped over. It is flagged first, and every last pause scans all such blocks.
 * A root mapping that moves or is replaced is not watched, or counts as written all over.
 *
 * Forked: this is a snapshot, for when writes cannot be tracked. The first pause marks from all
 * that a fork does not preserve, and forks. The twin completes that graph search in memory which
 * no longer changes, so it finds just the blocks that a full collection would have found dead.
 *   - A dead block stays dead. The program has no pointer to it, and can get one only by reading a
 *     weak reference. Those reads are listed, and one that yields a dead block voids the verdict.
 *   - So it is not freed, resized or moved either, and no span changes its class meanwhile: each
 *     slot that the verdict names still holds the same block.
 *   - Every other block is marked unseen, whether it was live or has been allocated since, in a new
 *     slot or one freed meanwhile. Nothing that the program does to those matters.
 *   - The twin's marks count only if it says that they are complete. Otherwise the marking is
 *     dropped, like any other, and starts again.
 * Every block that is left is then old, as a young collection needs. */
#include "collect/collection.h"

#include "base/options.h"
#include "collect/accounts.h"
#include "collect/client.h"
#include "collect/pacer.h"
#include "collect/stats.h"
#include "dirty/dirty.h"
#include "heap/sweep.h"
#include "heap/thread_heap.h"
#include "mark/doubts.h"
#include "mark/helpers.h"
#include "mark/marking.h"
#include "mark/procedures.h"
#include "mark/rescan.h"
#include "mark/verify.h"
#include "os/clock.h"
#include "os/helper_thread.h"
#include "os/lock.h"
#include "os/region.h"
#include "os/task_room.h"
#include "roots/copy.h"
#include "roots/survey.h"
#include "twin/twin.h"
#include "weak/annotations.h"

/* A young pause that takes longer than this to mark gives way to a concurrent collection. */
#define YOUNG_BUDGET (2 * MILLISECOND)
/* One that is late but has scanned less than this was only held up, and goes on. */
#define YOUNG_PATIENCE_BYTES (4 * MIB)

#define SERIAL_CHECK_TIME (200 * MICROSECOND)

/* An assist lasts in proportion to what has been allocated since the last one. */
#define ASSIST_TIME_PER_BYTE 6
#define ASSIST_TIME_LEAST (20 * MICROSECOND)
#define ASSIST_TIME_MOST (250 * MICROSECOND)
#define LATE_ASSIST_FACTOR 3
/* Once the marking is overdue, memory matters more: these let the heap grow by little. */
#define OVERDUE_ASSIST_TIME_LEAST (2 * MILLISECOND)
#define OVERDUE_ASSIST_TIME_PER_BYTE 16

/* Marking goes round after the program's changes until a round is this small and this recent. */
#define SMALL_ROUND_BYTES (384 * KIB)
#define RECENT_ROUND_TIME (3 * MILLISECOND)
#define ROUNDS_MOST 24
#define FINISH_BUDGET MILLISECOND /* doubled at each retry */
#define RETRIES_MOST 10

/* Settling the doubts goes on outside the pause after this long. */
#define SETTLING_BUDGET (100 * MICROSECOND)

/* Scanning a page takes about this many times as long as forking it. */
#define RESCAN_TO_FORK_COST 8

/* Young collections never find an old block dead. If the program waits for that, a full one comes
 * once they have reclaimed this many times what is in use, or this much. */
#define YOUNG_ONLY_FACTOR 8
#define YOUNG_ONLY_BYTES_LEAST (32 * MIB)

/* Links and finalizers are settled after each of this many first rounds. */
#define SETTLING_PASSES 2

struct collection_hooks collection_hooks;

/* Guarded by LOCK_COLLECTOR. Any thread reads the phase and `throttled`, which publish nothing. */
static struct {
    _Atomic enum collection_phase phase;
    bool young;
    bool is_paced;    /* this step was due, and not asked for */
    bool was_put_off; /* the last pause was, for a survey */
    bool is_forked;   /* a twin marks, or has; any thread reads it */
    enum {
        MARKS_SOUND,     /* no marked block leads to an unmarked one but by a later store */
        MARKS_UNSCANNED, /* a young marking has begun, and not ended */
        MARKS_MIXED,     /* a full one has not ended, so old marks of both senses exist */
    } marks;
    size_t swept_by_full; /* heap.swept when the last full marking ended */
    struct pause pause;
    struct marker *marker;
    struct rounds {
        unsigned count, retries;
        unsigned passes; /* over the links and finalizers, that have been started */
        bool throttled;  /* the program changes things as fast as they are marked, so it assists */
        bool unaided;    /* there is no marker thread */
        size_t scanned;  /* marking.scanned_bytes when this round began */
        size_t last;     /* bytes that the one before scanned */
        uint64_t start;
        size_t assisted_at; /* bytes in use at the last assist */
    } rounds;
} collection;

enum collection_phase collection_phase(void)
{
    return atomic_load_explicit(&collection.phase, memory_order_relaxed);
}

bool collection_is_forked(void)
{
    return LOAD_RELAXED(collection.is_forked);
}

void collection_set_caller(struct caller caller)
{
    collection.pause.caller = caller;
}

bool collection_needs_full(void)
{
    return collection.marks != MARKS_SOUND;
}

/* The steps that the kinds share. Each result is false if the collection was skipped. */

static void begin(bool young, bool concurrent)
{
    ASSERT_HELD(LOCK_COLLECTOR);
    ASSERT(collection.phase == PHASE_IDLE);
    collection.young = young;
    STORE_RELAXED(collection.is_forked, false);
    if (collection_hooks.prepare)
        collection_hooks.prepare();
    accounts_open(young, concurrent);
    client_hear(CLIENT_START);
}

static void drop_concurrent_marking(void)
{
    if (!heap.marking)
        return;
    twin_drop();
    helpers_dismiss();
    marking_drop_work();
    locks_take(LOCKS_OF_HEAP, FOREVER);
    heap.marking = false;
    locks_give(LOCKS_OF_HEAP);
}

static const char *begin_pause(void)
{
    client_hear(CLIENT_STOPPING);
    const char *failure = pause_begin(&collection.pause);
    client_hear(CLIENT_STOPPED);
    return failure;
}

static void end_pause(const char *name)
{
    procedures_leave_pause();
    client_hear(CLIENT_RESUMING);
    pause_end(&collection.pause, name);
    client_hear(CLIENT_RESUMED);
}

static bool resume(enum collection_phase next, const char *pause_name)
{
    end_pause(pause_name);
    if (next == PHASE_SWEEPING)
        client_hear(CLIENT_END);
    if (next != PHASE_MARKING) {
        drop_concurrent_marking();
        helpers_dismiss();
        work_clear();
    }
    accounts_note_pause(&collection.pause, next == PHASE_SWEEPING);
    collection.phase = next;
    return true;
}

/* With no reason, it was over budget or not worth doing this way, and that is no skip. */
static bool resume_idle(const char *reason)
{
    resume(PHASE_IDLE, "skipped");
    if (reason)
        accounts_note_skip(reason);
    return !reason;
}

/* A pause that finds large shared mappings, and no fresh survey of them, only starts one. A step
 * that is merely due is then put off, once, and the result is false. Any other waits. */
static bool pause_with_survey(const char **failure)
{
    bool may_put_off = collection.is_paced && !collection.was_put_off;
    collection.was_put_off = false;
    for (bool is_first = true;; is_first = false) {
        survey_finish();
        *failure = begin_pause();
        if (*failure || collection.is_forked || !survey_enter_pause(is_first))
            return true;
        end_pause("survey");
        accounts_note_pause(&collection.pause, false);
        helpers_start_chore(survey_step_as_helper);
        if (may_put_off) {
            pacer_note_survey_start(heap.in_use);
            collection.was_put_off = true;
            return false;
        }
    }
}

static bool stop(void)
{
    const char *failure = NULL;
    collection.marker = marking_own_marker();
    if (!pause_with_survey(&failure))
        return false;
    if (failure || !collection.marker)
        return resume_idle(failure ? failure : "there is no memory to mark with");
    if (!collection.young)
        pacer_read_limit();
    if (!collection.young && collection.phase == PHASE_IDLE)
        task_room_read_limit();
    procedures_enter_pause(collection.marker, collection.young || heap.marking);
    return true;
}

static void start_marking(void)
{
    marking_begin(collection.young, collection.marks == MARKS_MIXED);
    collection.marks = collection.young ? MARKS_UNSCANNED : MARKS_MIXED;
    if (!collection.young)
        annotations_unsettle();
    client_hear(CLIENT_MARKING);
}

static void mark_roots(enum root_extent extent)
{
    annotations_mark_roots(collection.marker, collection.young, extent == ROOTS_ALL_AND_WATCH);
    client_mark_roots(collection.pause.caller.spill);
    pause_mark_roots(&collection.pause, collection.marker, extent);
}

/* Leaves every block allocated. */
static bool give_up(const char *reason)
{
    marking_drop_work();
    thread_heaps_release_slots();
    heap.marking = false;
    return resume_idle(reason);
}

static bool finish_marking(const char *pause_name)
{
    pause_end_phase(&collection.pause, "mark");
    if (heap.marking)
        pause_hold_slots();
    if (heap.marking && dirty_has_rival())
        return give_up(NULL);
    if (root_copy_take_failure())
        marking.failed = true;
    if (!marking.failed && client_hear(CLIENT_MARKED))
        marking_drain();
    if (!marking.failed)
        annotations_resolve(collection.marker, collection.young, marking_drain);
    if (root_copy_take_failure() || marking.failed)
        return give_up("some of the program's memory cannot be read");
    pause_end_phase(&collection.pause, "weak");
    if (options.verify && !collection.is_forked) {
        verify_marks();
        pause_end_phase(&collection.pause, "verify");
    }
    if (collection_hooks.inspect)
        collection_hooks.inspect();
    client_hear(CLIENT_JUDGED);
    ASSERT(work_is_finished());
    heap.marking = false;
    collection.marks = MARKS_SOUND;
    collection.pause.in_use = heap.in_use;
    heap_relieve_pressure();
    if (!collection.young)
        collection.swept_by_full = heap.swept;
    survey_forget();
    sweep_start(collection.young);
    return resume(PHASE_SWEEPING, pause_name);
}

/* A full collection. */

/* A list is marked a block at a time, which takes long however small it is. */
static bool drain_unless_serial(bool may_give_up)
{
    while (!marking_drain_within(may_give_up ? SERIAL_CHECK_TIME : NO_DEADLINE))
        if (pacer_is_serial(marking.steps))
            return false;
    return true;
}

static bool collect_stopped(bool may_give_up)
{
    begin(false, false);
    helpers_start(pacer_expects_parallel_gain(heap.in_use) ? helpers_marker_count() - 1 : 0);
    if (!stop())
        return false;
    start_marking();
    pause_hold_slots();
    mark_roots(ROOTS_ALL);
    if (!drain_unless_serial(may_give_up)) {
        pacer_note_serial_marking();
        return give_up(NULL);
    }
    doubts_queue_settling(collection.marker);
    marking_drain();
    return finish_marking("full");
}

bool collection_start_full(void)
{
    return collect_stopped(false);
}

/* A young collection. */

static bool drain_young(bool may_give_up, bool has_alternative)
{
    uint64_t start = clock_now();
    while (!marking_drain_within(may_give_up ? SERIAL_CHECK_TIME : NO_DEADLINE))
        if (pacer_is_serial(marking.steps) ||
            (has_alternative && clock_now() - start > YOUNG_BUDGET &&
             marking.scanned_bytes >= YOUNG_PATIENCE_BYTES))
            return false;
    return true;
}

bool collection_start_young(bool may_give_up)
{
    begin(true, false);
    bool has_alternative = may_give_up && pacer_expects_long_mark(heap.in_use);
    if (!stop())
        return false;
    rescan_prepare(true);
    start_marking();
    pause_hold_slots();
    mark_roots(ROOTS_CHANGED);
    rescan_queue_harvest(collection.marker, true);
    pause_end_phase(&collection.pause, "dirty");
    bool drained = drain_young(may_give_up && options.concurrent, has_alternative);
    collection.pause.fixed_time += marking.harvest_time;
    if (drained)
        return finish_marking("young");
    give_up(NULL);
    pacer_note_young_failure(collection.pause.end - collection.pause.start);
    return true;
}

/* For a collection that was to be concurrent, in its first pause. */
static bool stay_stopped(const char *reason)
{
    stats_long_pause_reason = reason;
    /* If it were put off now, the next step would come this way again. */
    collection.is_paced = false;
    return resume_idle(NULL) && collection_start_full();
}

static void note_assist(uint64_t start)
{
    accounts_note_work("assist", start);
    collection.rounds.assisted_at = heap.in_use;
}

/* A forked collection: the rest of its first pause, its last, and the steps between. */

static bool start_forked(void)
{
    start_marking();
    work_recall();
    pause_drop_ended_threads();
    mark_roots(ROOTS_BUT_LARGE);
    const char *failure = twin_start(collection.marker);
    marking_drop_work();
    pause_end_phase(&collection.pause, "fork");
    if (failure)
        return stay_stopped(failure);
    heap.marking = true;
    STORE_RELAXED(collection.is_forked, true);
    accounts_note_twin();
    return resume(PHASE_MARKING, "concurrent start");
}

static bool start_again(void)
{
    collection_wind_up();
    return collection_start_concurrent();
}

static bool finish_forked(void)
{
    if (!stop())
        return false;
    if (!twin_conclude())
        return resume_idle(NULL) && start_again();
    pause_note_roots_of_twin();
    verify_excuse_next(true);
    bool finished = finish_marking("concurrent finish");
    twin_tidy_up();
    return finished;
}

/* The program cannot help the twin, so it holds back instead, and leaves it the processor. */
static bool advance_forked(uint64_t slice, bool holds_back)
{
    uint64_t start = clock_now();
    enum twin_news news = twin_look();
    if (news == TWIN_HAS_FAILED)
        return start_again();
    if (news == TWIN_IS_MARKING && holds_back) {
        twin_await(start + slice);
        note_assist(start);
    }
    if (news == TWIN_IS_MARKING)
        return true;
    bool is_applied = twin_apply_verdict(start + size_max(slice, ASSIST_TIME_MOST));
    note_assist(start);
    return !is_applied || finish_forked();
}

/* A concurrent collection: its first pause, its last, and the rounds between. */

/* About a third of the cores mark, and the rest stay the program's. */
static bool call_helpers(void)
{
    helpers_start((helpers_marker_count() + 1) / 3);
    collection.rounds.unaided = !helpers_are_running();
    return true;
}

/* Where writes are not tracked, the last pause scans everything that may have been written. */
static bool fork_is_quicker(void)
{
    size_t most = size_max(heap.in_use / RESCAN_TO_FORK_COST, UNTRACKED_BYTES_MOST);
    size_t roots = pause_unwatchable_root_bytes();
    return roots > most || (!rescan_is_tracking() && !rescan_has_plain_within(most));
}

bool collection_start_concurrent(void)
{
    begin(false, true);
    pacer_note_concurrent_start(heap.in_use);
    if (!stop())
        return false;
    collection.rounds = (struct rounds){ .last = SIZE_MAX, .assisted_at = heap.in_use };
    /* In a tight window, freed memory is unmapped while a marker may still read it. */
    if (window_is_tight())
        return stay_stopped(window_tightness_reason());
    bool follows_writes = rescan_prepare(false);
    if (dirty_has_rival())
        return stay_stopped("the program has a userfaultfd of its own");
    if (fork_is_quicker()) {
        const char *obstacle = twin_obstacle();
        if (!obstacle)
            return start_forked();
        if (!follows_writes)
            return stay_stopped(obstacle);
    }
    heap.marking = true;
    start_marking();
    /* A helper left from the last collection must not scan a block before the cleaning. */
    work_recall();
    mark_roots(ROOTS_ALL_AND_WATCH);
    if (options.verify)
        verify_note_dead_stacks();
    marker_drain(collection.marker, 0);
    work_postpone();
    rescan_queue_cleaning(collection.marker);
    marker_drain(collection.marker, 0);
    work_end_recall();
    return resume(PHASE_MARKING, "concurrent start") && call_helpers();
}

static bool try_last_pause(void)
{
    unsigned retries = collection.rounds.retries;
    uint64_t budget = retries < RETRIES_MOST ? FINISH_BUDGET << retries : NO_DEADLINE;
    /* A marker still busy could take a root's change from under the pause, and fail to read it. */
    ASSERT(work_is_finished());
    doubts_judge();
    if (!stop())
        return false;
    size_t root_bytes = marking.root_bytes;
    rescan_prepare(false);
    mark_roots(atomic_exchange(&rescan_missed_roots, false) ? ROOTS_ALL : ROOTS_CHANGED);
    if (heap.any_guarded)
        rescan_queue_guarded(collection.marker);
    rescan_queue_harvest(collection.marker, true);
    pause_end_phase(&collection.pause, "dirty");
    bool drained = marking_drain_within(budget);
    collection.rounds.retries += !drained;
    if (drained && doubts_queue_settling(collection.marker))
        drained = marking_drain_within(size_min(budget, SETTLING_BUDGET));
    marking.root_bytes = root_bytes;
    if (drained)
        return finish_marking("concurrent finish");
    collection.rounds.last = SIZE_MAX;
    return resume(PHASE_MARKING, "concurrent retry") && call_helpers();
}

/* Queues what the program has written during the last. */
static bool start_round(void)
{
    collection.rounds.count++;
    collection.rounds.scanned = marking.scanned_bytes;
    collection.rounds.start = clock_now();
    doubts_judge();
    dirty_check_tracking();
    lock_take(LOCK_LARGE);
    rescan_queue_harvest(collection.marker, false);
    lock_give(LOCK_LARGE);
    marker_drain(collection.marker, 0);
    return call_helpers();
}

/* False if it has to go on at the next step. */
static bool settle_annotations(void)
{
    uint64_t start = clock_now();
    if (collection.rounds.passes <= collection.rounds.count) {
        collection.rounds.passes++;
        annotations_start_pass();
    }
    bool is_over;
    while (!(is_over = annotations_settle_some(collection.marker)) &&
           clock_now() - start < ASSIST_TIME_MOST)
        continue;
    marker_drain(collection.marker, 0);
    note_assist(start);
    return is_over && work_is_finished();
}

static bool end_round(void)
{
    struct rounds *rounds = &collection.rounds;
    if (rounds->count < SETTLING_PASSES && annotations_await_deaths() && !settle_annotations())
        return work_is_finished() || call_helpers();
    size_t scanned = marking.scanned_bytes - rounds->scanned;
    bool shrinking = scanned < rounds->last / 4 * 3;
    bool at_its_least = scanned <= SMALL_ROUND_BYTES || (!shrinking && rounds->throttled);
    bool recent = clock_now() - rounds->start < RECENT_ROUND_TIME + scanned / 2;
    if (rounds->count > 0 && (!shrinking || rounds->unaided))
        STORE_RELAXED(rounds->throttled, true);
    rounds->last = scanned;
    bool is_last = rounds->count >= ROUNDS_MOST || (rounds->count > 0 && at_its_least && recent);
    return is_last ? try_last_pause() : start_round();
}

bool collection_should_assist(void)
{
    return LOAD_RELAXED(collection.rounds.throttled) ||
           pacer_is_behind(heap.in_use, marking.marked_bytes);
}

bool collection_marking_needs_attention(void)
{
    if (collection_is_forked())
        return collection_should_assist() || twin_is_worth_a_look();
    return collection_should_assist() || work_is_finished() || helper_threads_are_in_the_way();
}

static void assist(uint64_t duration)
{
    uint64_t start = clock_now();
    marking_assist(start + duration);
    note_assist(start);
}

static uint64_t slice_for(size_t request)
{
    if (pacer_is_overdue(heap.in_use + request))
        return size_max(OVERDUE_ASSIST_TIME_LEAST, request * OVERDUE_ASSIST_TIME_PER_BYTE);
    size_t owed = size_excess(heap.in_use, collection.rounds.assisted_at) * ASSIST_TIME_PER_BYTE;
    uint64_t slice = size_min(size_max(owed, ASSIST_TIME_LEAST), ASSIST_TIME_MOST);
    return size_max(slice, request / 2) * (pacer_is_late(heap.in_use) ? LATE_ASSIST_FACTOR : 1);
}

/* All that is left, if the deadline allows. */
static bool mark_until(uint64_t deadline)
{
    bool going = true;
    STORE_RELAXED(collection.rounds.throttled, true);
    for (uint64_t now = clock_now(); going && collection.phase == PHASE_MARKING && now < deadline;
         now = clock_now()) {
        uint64_t slice = size_min(deadline - now, 100 * MILLISECOND);
        if (collection.is_forked) {
            going = advance_forked(slice, true);
        } else {
            assist(slice);
            going = !work_is_finished() || end_round();
        }
        if (collection_hooks.stepped)
            collection_hooks.stepped();
    }
    return going;
}

static bool advance_marking(size_t request)
{
    if (helper_threads_are_in_the_way())
        helper_threads_move_aside();
    if (pacer_is_overdue(heap.in_use + request))
        return mark_until(clock_now() + slice_for(request));
    if (collection.is_forked)
        return advance_forked(slice_for(request), collection_should_assist());
    if (!work_is_finished()) {
        assist(slice_for(request));
        return true;
    }
    bool calls_are_rare = clock_now() - collection.rounds.start > 10 * RECENT_ROUND_TIME;
    if (!end_round())
        return false;
    /* The round would be stale again by the time that this thread came back. */
    if (collection.phase == PHASE_MARKING && calls_are_rare && collection.rounds.count > 1) {
        assist(FINISH_BUDGET);
        return !work_is_finished() || end_round();
    }
    return true;
}

bool collection_finish_marking(void)
{
    return mark_until(NO_DEADLINE);
}

/* Steps that the pacer has found due. */

/* False if no survey is under way. */
static bool help_survey(size_t request)
{
    uint64_t start = clock_now();
    uint64_t deadline = start + size_max(ASSIST_TIME_MOST, request * OVERDUE_ASSIST_TIME_PER_BYTE);
    if (survey_percent_done() == 100)
        return false;
    if (!pacer_survey_is_behind(heap.in_use + request, survey_percent_done()))
        return true;
    while (survey_step() && clock_now() < deadline)
        continue;
    note_assist(start);
    return true;
}

static bool old_deaths_are_overdue(void)
{
    return annotations_await_deaths() &&
           heap.swept - collection.swept_by_full >
               size_max(YOUNG_ONLY_FACTOR * heap.in_use, YOUNG_ONLY_BYTES_LEAST);
}

void collection_start_due(enum pacer_advice advice, size_t request)
{
    if (advice == ADVISE_YOUNG && old_deaths_are_overdue())
        advice = pacer_expects_long_mark(heap.in_use) ? ADVISE_CONCURRENT : ADVISE_FULL;
    if (help_survey(request))
        return;
    collection.is_paced = true;
    if (advice == ADVISE_YOUNG)
        collection_start_young(true);
    else if (advice == ADVISE_FULL)
        collect_stopped(options.concurrent);
    else
        collection_start_concurrent();
    if (collection.phase == PHASE_MARKING && pacer_is_overdue(heap.in_use))
        advance_marking(request);
    collection.is_paced = false;
}

void collection_advance_marking(size_t request)
{
    if (help_survey(request))
        return;
    collection.is_paced = true;
    advance_marking(request);
    collection.is_paced = false;
}

/* The sweep, with which each kind ends. */

void collection_sweep(size_t most)
{
    if (collection.phase != PHASE_SWEEPING)
        return;
    uint64_t start = clock_now();
    bool finished = sweep_some(most);
    accounts_note_work("sweep", start);
    if (!finished)
        return;
    accounts_close();
    collection.phase = PHASE_IDLE;
}

void collection_finish_sweep(void)
{
    while (collection.phase == PHASE_SWEEPING)
        collection_sweep(SIZE_MAX);
}

void collection_wind_up(void)
{
    drop_concurrent_marking();
    while (collection.phase == PHASE_SWEEPING && !sweep_some(SIZE_MAX))
        continue;
    collection.phase = PHASE_IDLE;
}

void collection_distrust_marks(void)
{
    collection_wind_up();
    if (collection.marks == MARKS_SOUND)
        collection.marks = MARKS_UNSCANNED;
}

void collection_reset_after_fork(void)
{
    markers_reset_after_fork();
    verify_reset_after_fork();
    if (heap.marking)
        twin_drop();
    heap.marking = false;
    if (collection.phase == PHASE_MARKING)
        collection.phase = PHASE_IDLE;
}
