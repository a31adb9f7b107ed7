#include "stepper.h"

#include "base/message.h"
#include "base/options.h"
#include "collect/collection.h"
#include "collect/schedule.h"
#include "collect/stats.h"
#include "collect/turn.h"
#include "dirty/dirty.h"
#include "heap/block.h"
#include "mark/marking.h"
#include "os/clock.h"
#include "twin/twin.h"

#include <string.h>
#include <unistd.h>

static enum stage marking_stage;
static unsigned steps_left;
static bool is_hurried, has_harvested, is_applying;
static uint64_t now, lateness;

/* Replaces libc's. Time passes only by being read, so each deadline falls at the same item of work
 * in every run. A pause holds LOCK_LARGE. */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    now += MICROSECOND;
    if ((is_hurried && lock_is_taken(LOCK_LARGE)) || is_applying)
        lateness += 10 * MILLISECOND;
    time->tv_sec = (time_t)((now + lateness) / SECOND);
    time->tv_nsec = (long)((now + lateness) % SECOND);
    return 0;
}

void stepper_take_over(void)
{
    besom_disable();
    options.markers = 1;
}

/* A stale pointer in the frames on the way to a pause would save a block that is being lost. */
static NOINLINE void scrub_stack(void)
{
    char dead[4 * KIB];
    explicit_bzero(dead, sizeof dead);
}

static void call(void (*function)(void))
{
    scrub_stack();
    turn_call(function);
}

enum stage stepper_stage(void)
{
    enum collection_phase phase = collection_phase();
    return phase == PHASE_IDLE ? IDLE : phase == PHASE_SWEEPING ? SWEEPING : marking_stage;
}

bool stepper_can_start(enum collection collection)
{
    return collection != YOUNG || !collection_needs_full();
}

static void start_young(void)
{
    collection_start_young(false);
}

static void start_full(void)
{
    collection_start_full();
}

static void start_concurrent(void)
{
    collection_start_concurrent();
    marking_stage = collection_is_forked() ? TWIN_MARKING : CLEANING_QUEUED;
    has_harvested = false;
}

enum collection stepper_start(enum collection collection)
{
    options.fork_marking = collection == FORKED;
    call(collection == YOUNG ? start_young : collection == FULL ? start_full : start_concurrent);
    if (collection == YOUNG || collection == FULL)
        return collection;
    return stepper_stage() == SWEEPING ? FULL : marking_stage == TWIN_MARKING ? FORKED : CONCURRENT;
}

/* It marks memory that stands still, so its verdict does not depend on when it runs. */
static void await_twin(void)
{
    enum twin_news news;
    while ((news = twin_look()) == TWIN_IS_MARKING)
        usleep(100);
    if (news != TWIN_HAS_JUDGED)
        message_abort("the twin failed: %s", twin_obstacle() ?: "the next may do better");
    marking_stage = VERDICT_HEARD;
}

static void apply_a_little(void)
{
    is_applying = true;
    collection_advance_marking(0);
    is_applying = false;
    marking_stage = VERDICT_PARTLY_APPLIED;
}

static void mark_a_little(void)
{
    size_t harvest_time = marking.harvest_time;
    marking_assist(clock_now());
    marking_stage = work_is_finished()                     ? BETWEEN_ROUNDS
                    : marking.harvest_time == harvest_time ? MARKING
                    : has_harvested                        ? HARVESTING
                                                           : CLEANING;
}

/* The collector itself chooses between another round and a last pause. */
static void end_round(void)
{
    uint64_t pauses = stats_read().pause_count;
    collection_advance_marking(0);
    marking_stage = stats_read().pause_count == pauses ? HARVEST_QUEUED : OUT_OF_TIME;
    has_harvested = true;
}

static void take_steps(void)
{
    for (enum stage stage = stepper_stage(); steps_left > 0 && stepper_stage() == stage;
         steps_left--) {
        if (stage == SWEEPING)
            collection_sweep(1);
        else if (stage == TWIN_MARKING)
            await_twin();
        else if (collection_is_forked())
            apply_a_little();
        else if (work_is_finished())
            end_round();
        else
            mark_a_little();
    }
}

void stepper_advance(unsigned steps, bool hurried)
{
    steps_left = steps;
    is_hurried = hurried;
    call(take_steps);
    /* Otherwise the collector would take the program for a slow one, and do whole rounds at once.
     */
    lateness = 0;
    is_hurried = false;
}

void stepper_abandon(void)
{
    call(collection_wind_up);
}

bool stepper_is_allocated(const void *start, const void *last)
{
    struct block block;
    return block_find((uintptr_t)last, &block) && block.range.start == (uintptr_t)start &&
           *block.state & (STATES_ALLOCATED | STATE_HELD);
}

bool stepper_is_marked(const void *start)
{
    struct block block;
    return block_find((uintptr_t)start, &block) && *block.state == heap.marked;
}

bool stepper_is_vacant(const void *address)
{
    struct block block;
    return !block_find((uintptr_t)address, &block) || *block.state == STATE_FREE;
}

static bool can_track;

static void try_tracking(void)
{
    can_track = options.page_tracking && dirty_start_tracking();
}

bool stepper_can_track_pages(void)
{
    call(try_tracking);
    return can_track;
}

bool stepper_ignores_free(void)
{
    return options.ignore_free;
}
