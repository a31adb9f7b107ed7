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
 *   - Its slot is used again. From a thread's cache it keeps its mark, and is a marked block that
 * is being written. Any other way it is unmarked, of whatever kind, and its whole scan is to come.
 *     A marker that overlooks the change marks it, and scans it after that, like any other.
 *   - Shrunk in place. That frees its tail.
 *   - Grown in place. Its work stops short of the new tail, and the cleaning may forget stores to
 *     that. So the tail is listed as a gain, which only a harvest takes, and scans. No harvest is
 *     queued until the cleaning is over.
 *   - Moved by realloc. The old block holds the pointers until the new one has them, with its cards
 *     or pages dirty. Where pages move instead of bytes, they are a gain, in one step for a pause.
 *   - Protected, or mapped over. It is flagged first, and every last pause scans all such blocks.
 * A root mapping that moves or is replaced is not watched, or counts as written all over. */
#include "collect/collection.h"

#include "base/message.h"
#include "base/options.h"
#include "dirty/dirty.h"
#include "dirty/pages.h"
#include "heap/block.h"
#include "heap/sweep.h"
#include "heap/tags.h"
#include "heap/thread_heap.h"
#include "mark/doubts.h"
#include "mark/helpers.h"
#include "mark/verify.h"
#include "os/clock.h"
#include "os/pagemap.h"
#include "os/region.h"
#include "roots/copy.h"
#include "weak/annotations.h"

/* After this many overflows with no block newly marked, there is too little memory to go on. */
enum { FRUITLESS_OVERFLOWS_MOST = 2 };

/* Smaller roots are not worth starting page tracking for. */
#define WATCHED_ROOTS_LEAST (4 * MIB)

/* A young collection that is late but has scanned less than this was only held up, and goes on. */
#define YOUNG_PATIENCE_BYTES (4 * MIB)

/* Settling the doubts goes on outside the pause after this long. */
#define SETTLING_BUDGET (100 * MICROSECOND)

static const char *const no_memory = "there is no memory to mark with";
static const char *const unreadable = "some of the program's memory cannot be read";

static size_t unwatched_root_bytes; /* when they were last scanned whole */
static struct marker *marker;       /* the collecting thread's */
static bool needs_full;             /* some marked blocks have not been scanned */
static bool marks_are_mixed;        /* a full mark was left half done */

bool cycle_needs_full(void)
{
    return needs_full;
}

static uint64_t deadline_after(uint64_t budget)
{
    return budget == NO_DEADLINE ? NO_DEADLINE : clock_now() + budget;
}

void cycle_assist(uint64_t deadline)
{
    /* Finding no work to take does not mean that it is finished: another marker may have taken
     * it. */
    for (marker_drain(marker, deadline); !work_is_finished() && clock_now() < deadline;
         marker_drain(marker, deadline))
        work_await(deadline, true);
}

/* Root work cannot be found again from the marks, so an overflow repeats the roots too. */
static void recover_from_overflow(void)
{
    int fruitless = 0;
    while (!marking.failed && work_take_overflow()) {
        size_t marked_before = marking.marked_bytes;
        if (!root_memory_visit(ROOTS_ALL, marker_visit_root, marker))
            marking.failed = true;
        if (!marking.defers_doubts)
            marker_push(marker, WORK_SETTLE_DOUBTS, heap_small_area());
        dirty_queue_everything(marker);
        cycle_assist(NO_DEADLINE);
        fruitless += marking.marked_bytes == marked_before;
        if (fruitless > FRUITLESS_OVERFLOWS_MOST)
            marking.failed = true;
    }
}

static bool drain_until(uint64_t deadline)
{
    cycle_assist(deadline);
    if (!work_is_finished())
        return false;
    recover_from_overflow();
    doubts_judge();
    return true;
}

static void drain(void)
{
    bool drained = drain_until(NO_DEADLINE);
    ASSERT(drained);
}

static void make_marked(const struct block *block, void *unused)
{
    (void)unused;
    *block->state = heap.marked;
}

static void start_marking(bool young, bool concurrent)
{
    if (marks_are_mixed)
        blocks_visit(STATE_EVEN | STATE_ODD | STATE_DOUBTED, make_marked, NULL);
    if (!young) {
        heap.marked ^= STATE_EVEN | STATE_ODD;
        tags_age_shunned();
    }
    doubts_begin(young);
    marks_are_mixed = !young;
    needs_full = true;
    heap.marking = concurrent;
    candidate_pattern_init(&marking.pattern, heap.small_start, true);
    marking.unmarked_states = young ? STATE_YOUNG : STATES_COLLECTABLE & ~heap.marked;
    marking.wanted_spans = young ? SUMMARY_YOUNG : SUMMARY_IN_USE;
    marking.concurrent = concurrent;
    marking.observer = concurrent && options.verify ? verify_observe : NULL;
    marking.failed = false;
    marking.marked_bytes = marking.scanned_bytes = marking.root_bytes = 0;
    marking.written_bytes = marking.harvest_time = marking.helper_time = marking.untouched_bytes =
        0;
}

static void drop_work(void)
{
    work_recall();
    if (marker)
        marker->top = marker->stack;
    work_clear();
    work_end_recall();
}

void cycle_abandon(void)
{
    if (!heap.marking)
        return;
    helpers_dismiss();
    drop_work();
    heap_lock_all();
    heap.marking = false;
    heap_unlock_all();
}

/* Leaves every block allocated. The next full collection starts from clean marks. */
static enum cycle_outcome give_up(struct cycle *cycle, const char *failure)
{
    drop_work();
    thread_heaps_release_slots();
    heap.marking = false;
    cycle->failure = failure;
    return failure ? CYCLE_SKIPPED : CYCLE_GAVE_UP;
}

static bool should_watch_roots(void)
{
    return options.page_tracking &&
           (page_tracking_is_open() || unwatched_root_bytes >= WATCHED_ROOTS_LEAST) &&
           page_tracking_open() && memory_copy_is_allowed();
}

static void mark_roots(struct cycle *cycle, bool young, enum root_extent extent)
{
    if (extent != ROOTS_ALL && !should_watch_roots())
        extent = ROOTS_ALL;
    annotations_mark_roots(marker, young);
    if (!pause_mark_roots(&cycle->pause, marker, extent))
        marking.failed = true;
    if (extent == ROOTS_ALL)
        unwatched_root_bytes = marker->root_bytes;
    pause_end_phase(&cycle->pause, "roots");
    cycle->fixed_time = cycle->pause.phase_start - cycle->pause.start;
}

static enum cycle_outcome finish_marking(struct cycle *cycle, bool young)
{
    pause_end_phase(&cycle->pause, "mark");
    if (heap.marking)
        pause_hold_slots();
    if (heap.marking && page_tracking_has_rival())
        return give_up(cycle, NULL);
    if (root_copy_take_failure())
        marking.failed = true;
    if (!marking.failed)
        annotations_resolve(marker, young, drain);
    if (root_copy_take_failure() || marking.failed)
        return give_up(cycle, unreadable);
    pause_end_phase(&cycle->pause, "weak");
    if (options.verify) {
        verify_marks();
        pause_end_phase(&cycle->pause, "verify");
    }
    if (cycle->inspect)
        cycle->inspect();
    heap.marking = needs_full = marks_are_mixed = false;
    ASSERT(work_is_finished());
    cycle->in_use = heap.in_use;
    sweep_start(young);
    return CYCLE_MARKED;
}

static bool begin(struct cycle *cycle)
{
    if (!marker)
        marker = marker_create();
    cycle->failure = pause_begin(&cycle->pause);
    if (!cycle->failure && !marker)
        cycle->failure = no_memory;
    if (!cycle->failure && cycle->prepare)
        cycle->prepare();
    return !cycle->failure;
}

static enum cycle_outcome end(struct cycle *cycle, enum cycle_outcome outcome, const char *name)
{
    pause_end(&cycle->pause,
              outcome == CYCLE_SKIPPED || outcome == CYCLE_GAVE_UP ? "skipped" : name);
    if (!heap.marking) {
        helpers_dismiss();
        work_clear();
    }
    return outcome;
}

enum cycle_outcome cycle_collect_full(struct cycle *cycle, unsigned helpers)
{
    cycle_abandon();
    helpers_start(helpers);
    if (!begin(cycle))
        return end(cycle, CYCLE_SKIPPED, NULL);
    start_marking(false, false);
    pause_hold_slots();
    mark_roots(cycle, false, ROOTS_ALL);
    drain();
    doubts_queue_settling(marker);
    drain();
    return end(cycle, finish_marking(cycle, false), "full");
}

enum cycle_outcome cycle_collect_young(struct cycle *cycle, uint64_t budget)
{
    if (!begin(cycle))
        return end(cycle, CYCLE_SKIPPED, NULL);
    dirty_prepare(true);
    start_marking(true, false);
    pause_hold_slots();
    mark_roots(cycle, true, ROOTS_CHANGED);
    dirty_queue_harvest(marker, true);
    pause_end_phase(&cycle->pause, "dirty");
    bool drained = drain_until(deadline_after(budget));
    while (!drained && marking.scanned_bytes < YOUNG_PATIENCE_BYTES)
        drained = drain_until(deadline_after(budget / 4));
    cycle->fixed_time += marking.harvest_time;
    return end(cycle, drained ? finish_marking(cycle, true) : give_up(cycle, NULL), "young");
}

enum cycle_outcome cycle_start_concurrent(struct cycle *cycle)
{
    if (!begin(cycle))
        return end(cycle, CYCLE_SKIPPED, NULL);
    /* In a tight window, freed memory is unmapped while a marker may still read it. */
    if (window_is_tight() || !dirty_prepare(false) || page_tracking_has_rival())
        return end(cycle, CYCLE_GAVE_UP, NULL);
    start_marking(false, true);
    /* A helper left from the last collection must not scan a block before the cleaning. */
    work_recall();
    mark_roots(cycle, false, ROOTS_ALL_AND_WATCH);
    if (options.verify)
        verify_note_dead_stacks();
    marker_drain(marker, 0);
    work_postpone();
    dirty_queue_cleaning(marker);
    marker_drain(marker, 0);
    work_end_recall();
    return end(cycle, CYCLE_UNFINISHED, "concurrent start");
}

void cycle_queue_changes(void)
{
    doubts_judge();
    page_tracking_check();
    lock_acquire(&large_lock);
    dirty_queue_harvest(marker, false);
    lock_release(&large_lock);
    marker_drain(marker, 0);
}

enum cycle_outcome cycle_finish_concurrent(struct cycle *cycle, uint64_t budget)
{
    /* A marker still busy could take a root's change from under the pause, and fail to read it. */
    ASSERT(work_is_finished());
    doubts_judge();
    if (!begin(cycle))
        return end(cycle, CYCLE_SKIPPED, NULL);
    size_t root_bytes = marking.root_bytes;
    dirty_prepare(false);
    mark_roots(cycle, false,
               atomic_exchange(&dirty_roots_were_missed, false) ? ROOTS_ALL : ROOTS_CHANGED);
    if (heap.any_guarded)
        dirty_queue_guarded(marker);
    dirty_queue_harvest(marker, true);
    pause_end_phase(&cycle->pause, "dirty");
    bool drained = drain_until(deadline_after(budget));
    cycle->was_late = !drained;
    if (drained && doubts_queue_settling(marker))
        drained = drain_until(deadline_after(size_min(budget, SETTLING_BUDGET)));
    marking.root_bytes = root_bytes;
    if (!drained)
        return end(cycle, CYCLE_UNFINISHED, "concurrent retry");
    return end(cycle, finish_marking(cycle, false), "concurrent finish");
}

void cycle_reset_after_fork(void)
{
    work_reset_after_fork();
    markers_reset_after_fork();
    verify_reset_after_fork();
    heap.marking = false;
}
