#include "collect/errand.h"

#include "collect/collection.h"
#include "collect/idle.h"
#include "collect/pacer.h"
#include "collect/schedule.h"
#include "collect/stats.h"
#include "heap/central.h"
#include "mark/helpers.h"
#include "os/clock.h"
#include "roots/survey.h"

/* Each of these takes about a quarter of a millisecond. */
enum { SWEPT_SPANS = 256, SEARCHED_SPANS = 64 };
#define RELEASED_BYTES (2 * MIB)
#define ASSISTED_BYTES (256 * KIB)

/* A marker thread does the rest meanwhile. */
#define AIDED_MARKING_TIME (2 * MILLISECOND)

/* Guarded by LOCK_COLLECTOR. Any thread reads the first two; the stage publishes the failure. */
PER_PROCESS static struct {
    _Atomic enum { DONE, COLLECTING, RELEASING } stage;
    const char *_Atomic failure;
    uint64_t wanted_full, skips_before;
    size_t spans_left, bytes_left; /* so that it ends, however fast the program frees */
} errand;

static void begin_releasing(void)
{
    errand.spans_left = span_count();
    errand.bytes_left = idle_forget_needs();
    errand.stage = RELEASING;
}

void errand_start(bool collects)
{
    errand.failure = NULL;
    /* Marking that is under way would keep what has died since it began. */
    errand.wanted_full = stats.collections_full + 1 + (collection_phase() == PHASE_MARKING);
    errand.skips_before = stats.collections_skipped;
    if (collects)
        errand.stage = COLLECTING;
    else
        begin_releasing();
}

void errand_give_up(const char *reason)
{
    errand.failure = reason;
    errand.stage = DONE;
}

bool errand_is_pending(void)
{
    return errand.stage != DONE;
}

const char *errand_failure(void)
{
    return errand.failure;
}

/* Each step returns false if the next had better wait. */

static bool release_some(void)
{
    if (errand.bytes_left) {
        size_t wanted = size_min(errand.bytes_left, RELEASED_BYTES);
        errand.bytes_left = heap_release(wanted) ? errand.bytes_left - wanted : 0;
    } else if (errand.spans_left && !LOAD_RELAXED(heap.keeps_pages)) {
        size_t released = central_release_free_pages(SEARCHED_SPANS * PAGE_BYTES);
        /* The search stops early once it has found that much. */
        size_t searched = released < SEARCHED_SPANS * PAGE_BYTES ? SEARCHED_SPANS : 1;
        errand.spans_left = size_excess(errand.spans_left, searched);
    } else {
        errand.stage = DONE;
    }
    return true;
}

static bool mark_some(uint64_t start)
{
    if (collection_is_forked() ? !collection_marking_needs_attention()
                               : helpers_are_running() && clock_now() - start > AIDED_MARKING_TIME)
        return false;
    collection_advance_marking(ASSISTED_BYTES);
    return collection_phase() != PHASE_IDLE;
}

static bool start_collection(void)
{
    collection_start_due(pacer_expects_long_mark(heap.in_use) ? ADVISE_CONCURRENT : ADVISE_FULL, 0);
    return collection_phase() != PHASE_IDLE || survey_percent_done() < 100;
}

static bool collect_some(uint64_t start)
{
    if (collection_phase() == PHASE_SWEEPING)
        collection_sweep(SWEPT_SPANS);
    else if (stats.collections_full >= errand.wanted_full)
        begin_releasing();
    else if (stats.collections_skipped != errand.skips_before)
        errand_give_up(stats_notes.skip_reason);
    else if (!schedule_may_pause())
        errand_give_up(schedule_is_forbidden() ? schedule_held_reason() : SCHEDULE_DISABLED);
    else if (survey_percent_done() < 100)
        return survey_step();
    else
        return collection_phase() == PHASE_MARKING ? mark_some(start) : start_collection();
    return true;
}

void errand_advance(uint64_t deadline)
{
    uint64_t start = clock_now();
    for (bool goes_on = true; goes_on && errand.stage != DONE;) {
        goes_on = (errand.stage == COLLECTING ? collect_some(start) : release_some()) &&
                  clock_now() < deadline;
        if (collection_hooks.stepped)
            collection_hooks.stepped();
    }
}
