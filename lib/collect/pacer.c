#include "collect/pacer.h"

#include "base/options.h"
#include "collect/collection.h"
#include "heap/heap.h"
#include "mark/rescan.h"
#include "os/cgroup.h"
#include "os/clock.h"
#include "os/region.h"

/* Full collections. */
#define HEADROOM_LEAST (8 * MIB) /* at growth=100 */
#define HEADROOM_FLOOR (256 * KIB)
/* Growth to wait for after a collection that found nothing, and after several. */
#define SLACK_FIRST (32 * MIB)
#define SLACK_MOST (128 * MIB)
#define CONCURRENT_BYTES_LEAST (16 * MIB)
#define PARALLEL_BYTES_LEAST (4 * MIB)
/* A forked collection costs more for what it marks, and so earns more headroom. */
#define FORKED_COST_PERCENT 140
#define FORKED_COST_LEAST (32 * MIB)
/* So does a crowded process: these are bytes of it, for each thread and each mapping, and a share
 * of surveyed memory. The program may use that share again during the survey. */
#define THREAD_COST (32 * KIB)
#define MAPPING_COST KIB
#define SURVEYED_SHARE 32
#define CROWD_LEAST 2000 /* threads and mappings */
#define SERIAL_STEPS_LEAST 24576
#define STEP_COST 512 /* in bytes of roots */
/* A marking lasts for several requests, however large they are, so this many are foreseen. */
#define STRIDES_AHEAD 8

/* Young collections. They earn credit for the bytes that they reclaim and pay for their time, and
 * stop when it runs out. Each full collection grants a share of its own cost, so that they are
 * tried again, and yet can never add more than that share. It halves while the trials fail. */
#define NURSERY_LEAST (512 * KIB)
#define NURSERY_MOST (16 * MIB)
/* The aim, unless a pause's fixed part is much longer; times the factor while much survives. */
#define YOUNG_MARK_TIME (200 * MICROSECOND)
#define SURVIVAL_PATIENCE 4
#define CREDIT_SHARE 0.125
#define CREDIT_HALVINGS_MOST 5
#define CREDIT_MOST (50.0 * MILLISECOND)
#define FAULT_TIME 1000.0 /* on the first write to a tracked page */
/* Nanoseconds a byte. Reusing a warm nursery saves about this much, besides the full
 * collections. */
#define WARMTH_SAVING 0.15

static struct {
    size_t group_limit; /* the cgroup's, or 0 until it has been read */

    struct pace pace;

    size_t live; /* what the last full collection marked */
    size_t work; /* the bytes that it had to scan, roots included */
    size_t roots;
    size_t held;       /* of that, what only pointers past the end may keep */
    size_t newly_held; /* more than the time before */
    size_t untouched;  /* marked, but never written */
    size_t unscanned;  /* marked, but atomic */
    size_t floor;      /* in use after the last collection of any kind */
    size_t slack;
    size_t runway;    /* allocated during the last concurrent mark */
    size_t goal;      /* a full collection should be over at this many bytes in use */
    size_t trigger;   /* and so start at this many */
    bool fruitful;    /* the last full collection found garbage */
    bool is_serial;   /* and took many steps */
    bool forks;       /* and it had a twin */
    double full_cost; /* its nanoseconds for each byte of headroom */

    struct crowd crowd;
    size_t survey_start; /* in use then */

    bool young_is_on;
    size_t nursery;
    double credit;
    unsigned credit_halvings;

    size_t start, expected, finish_by; /* of the concurrent mark in progress */
    size_t last_request, last_in_use;  /* at the last step */
    size_t stride;                     /* growth that each request has lately brought */

    size_t threshold; /* any thread reads it */
    /* The fewest bytes in use since the last collection. Any thread updates it: a lost update only
     * delays a collection. */
    size_t low_water;
} pacer = { .pace = { .growth = 100, .least_headroom = HEADROOM_LEAST, .may_free_all = true } };

static size_t percent_of(size_t bytes, unsigned percent)
{
    return bytes / 100 * percent;
}

size_t pacer_limit(void)
{
    size_t chosen = LOAD_RELAXED(options.limit);
    size_t of_group = LOAD_RELAXED(pacer.group_limit);
    return chosen ? chosen : of_group ? of_group : SIZE_MAX;
}

size_t pacer_live_bytes(void)
{
    return LOAD_RELAXED(pacer.live);
}

bool pacer_is_near_limit(size_t bytes)
{
    return bytes + LOAD_RELAXED(pacer.roots) > percent_of(pacer_limit(), 75);
}

static void set_threshold(void)
{
    size_t threshold = pacer.trigger;
    if (pacer.young_is_on && pacer.floor < pacer.trigger)
        threshold = pacer.floor + pacer.nursery;
    STORE_RELAXED(pacer.threshold, threshold);
    STORE_RELAXED(heap.prefer_roomy, pacer.young_is_on && !pacer_is_near_limit(pacer.goal));
}

/* How far ahead of the goal concurrent marking starts. Where pages are tracked or forked,
 * allocating during it costs faults, and second scans or copies, so a fast allocator does better to
 * start late and assist. */
static size_t runway_within(size_t headroom)
{
    if (rescan_is_tracking() || pacer.forks)
        return headroom / 8;
    return size_min(size_max(pacer.runway + pacer.runway / 4, headroom / 4), headroom / 4 * 3);
}

static size_t cheap_root_bytes(void)
{
    return size_min(pacer.roots, pacer.pace.cheap_roots_most);
}

static bool is_long(size_t work)
{
    /* A concurrent collection stops twice, and reads small mappings and stacks both times. */
    size_t read_twice = size_min(pacer.roots, pacer.crowd.small_root_bytes + cheap_root_bytes());
    return options.concurrent &&
           (size_excess(work, read_twice) >= CONCURRENT_BYTES_LEAST || pacer.is_serial);
}

static size_t growth_of(size_t bytes)
{
    return percent_of(percent_of(bytes, options.growth), pacer.pace.growth);
}

static size_t least_headroom(void)
{
    size_t least = growth_of(pacer.pace.least_headroom);
    /* One block in use can hold a whole round of garbage in doubt, and will soon be gone. */
    least = size_max(size_excess(least, pacer.newly_held), least / 4);
    return size_max(size_max(least, HEADROOM_FLOOR), size_excess(pacer.pace.heap, pacer.floor));
}

static void set_goal(void)
{
    size_t least = least_headroom();
    /* What is held in doubt is mostly garbage, and takes the place of some of the headroom. */
    size_t basis = size_max(size_excess(pacer.work, pacer.held + pacer.held / 2), pacer.work / 3);
    basis = size_excess(basis, percent_of(cheap_root_bytes(), pacer.pace.roots_discount) +
                                   percent_of(pacer.unscanned, pacer.pace.atomic_discount));
    if (pacer.forks)
        basis = size_max(percent_of(basis, FORKED_COST_PERCENT), FORKED_COST_LEAST);
    basis += pacer.crowd.threads * THREAD_COST + pacer.crowd.mappings * MAPPING_COST +
             pacer.crowd.surveyed_bytes / SURVEYED_SHARE;
    size_t headroom = size_max(size_max(growth_of(basis), least), pacer.slack);
    /* The limit is soft: past it, some headroom stays, or the program would do nothing but
     * collect. */
    size_t room = size_excess(percent_of(pacer_limit(), 75), pacer.work + pacer.work / 16);
    headroom = size_min(headroom, size_max(room, size_max(pacer.work / 16, MIB)));
    STORE_RELAXED(pacer.goal, pacer.floor + headroom);
    pacer.trigger = pacer.goal;
    if (is_long(pacer.work) && pacer.fruitful)
        pacer.trigger -= runway_within(headroom);
    pacer.nursery = size_min(pacer.nursery, size_max(headroom / 2, HEADROOM_FLOOR));
    set_threshold();
}

void pacer_init(void)
{
    pacer.nursery = NURSERY_LEAST;
    heap.clear_recycled = options.ignore_free;
    set_goal();
}

void pacer_read_limit(void)
{
    if (!LOAD_RELAXED(options.limit) && !LOAD_RELAXED(pacer.group_limit))
        STORE_RELAXED(pacer.group_limit,
                      size_max(cgroup_memory_limit("/proc/self/cgroup", "/sys/fs/cgroup"), 1));
}

/* The goal was set from what the last full collection left, and young ones have added to that. */
void pacer_note_new_options(void)
{
    size_t floor = pacer.floor;
    pacer.slack = size_min(pacer.slack, percent_of(SLACK_MOST, options.growth));
    STORE_RELAXED(pacer.floor, size_min(pacer.live, floor));
    set_goal();
    STORE_RELAXED(pacer.floor, floor);
    set_threshold();
}

void pacer_set_pace(struct pace pace)
{
    pacer.pace = pace;
    pacer.slack = 0;
    pacer_note_new_options();
}

/* The goal counts on what was live. Freeing that does not bring the goal down, since the program
 * will often build it again; unless it never took up memory, or the limit is near. */
static size_t discount(void)
{
    size_t freed = size_excess(LOAD_RELAXED(pacer.floor), LOAD_RELAXED(pacer.low_water));
    return pacer_is_near_limit(LOAD_RELAXED(pacer.goal))
               ? freed
               : size_min(freed, LOAD_RELAXED(pacer.untouched));
}

static void apply_discount(void)
{
    size_t bytes = discount();
    if (bytes == 0)
        return;
    STORE_RELAXED(pacer.untouched, size_excess(pacer.untouched, bytes));
    STORE_RELAXED(pacer.floor, pacer.floor - bytes);
    STORE_RELAXED(pacer.goal, size_excess(pacer.goal, bytes));
    pacer.live = size_excess(pacer.live, bytes);
    pacer.trigger = size_excess(pacer.trigger, bytes);
    set_threshold();
}

size_t pacer_threshold(void)
{
    return size_excess(LOAD_RELAXED(pacer.threshold), discount());
}

static size_t expected_work(size_t in_use)
{
    /* Growth is live until a collection shows otherwise. */
    return pacer.work + size_excess(pacer.fruitful ? pacer.floor : in_use, pacer.live);
}

bool pacer_expects_long_mark(size_t in_use)
{
    return is_long(expected_work(in_use));
}

bool pacer_expects_parallel_gain(size_t in_use)
{
    return expected_work(in_use) >= PARALLEL_BYTES_LEAST;
}

enum pacer_advice pacer_advise(size_t in_use)
{
    apply_discount();
    if (in_use < pacer.threshold)
        return ADVISE_NOTHING;
    if (pacer.young_is_on && pacer.floor < pacer.trigger &&
        in_use < pacer.goal + 2 * pacer.nursery && !collection_needs_full())
        return ADVISE_YOUNG;
    return pacer_expects_long_mark(in_use) ? ADVISE_CONCURRENT : ADVISE_FULL;
}

bool pacer_is_serial(size_t steps)
{
    return steps >= SERIAL_STEPS_LEAST + cheap_root_bytes() / STEP_COST;
}

void pacer_note_serial_marking(void)
{
    pacer.is_serial = true;
}

void pacer_note_survey_start(size_t in_use)
{
    pacer.survey_start = in_use;
}

bool pacer_survey_is_behind(size_t in_use, unsigned percent_done)
{
    size_t allowed = size_max(pacer.crowd.surveyed_bytes / SURVEYED_SHARE, 4 * HEADROOM_LEAST);
    return in_use > pacer.survey_start + (pacer_is_near_limit(pacer.survey_start + allowed)
                                              ? 0
                                              : percent_of(allowed, 25 + percent_done * 3 / 4));
}

static void end_young_trial(void)
{
    if (pacer.young_is_on && pacer.credit_halvings < CREDIT_HALVINGS_MOST)
        pacer.credit_halvings++;
    pacer.young_is_on = false;
}

void pacer_note_young_failure(uint64_t time)
{
    end_young_trial();
    pacer.credit = -(double)time;
    set_threshold();
}

/* The nursery is as large as a short pause allows, because that spreads the pause's fixed cost. */
static void size_nursery(const struct collection_report *report)
{
    size_t allocated = size_excess(report->in_use_at_end, pacer.floor);
    double aim = (double)size_max(YOUNG_MARK_TIME, report->fixed_time / 2);
    /* Survivors of a short nursery may be one structure half built, which a longer one would see
     * die. */
    if (report->marked > allocated / 6)
        aim *= SURVIVAL_PATIENCE;
    double wanted =
        (double)allocated * aim / (double)(size_excess(report->pause_time, report->fixed_time) + 1);
    size_t most = size_min(size_min(NURSERY_MOST, 2 * pacer.nursery),
                           size_max(size_excess(pacer.goal, pacer.live) / 2, HEADROOM_FLOOR));
    pacer.nursery =
        (3 * pacer.nursery + size_min(size_max((size_t)wanted, NURSERY_LEAST), most)) / 4;
}

static void note_young(const struct collection_report *report)
{
    size_nursery(report);
    pacer.floor = size_excess(report->in_use_at_end, report->reclaimed);
    size_t faults = report->dirty / PAGE_BYTES;
    pacer.credit += (double)report->reclaimed * (pacer.full_cost + WARMTH_SAVING) -
                    (double)report->time - (double)faults * FAULT_TIME;
    if (pacer.credit > CREDIT_MOST)
        pacer.credit = CREDIT_MOST;
    if (pacer.credit <= 0)
        end_young_trial();
    set_threshold();
}

/* A pause then costs too much for a nursery's worth of garbage. */
static bool is_crowded(struct crowd crowd)
{
    return crowd.surveyed_bytes || crowd.threads + crowd.mappings > CROWD_LEAST;
}

static void consider_young(const struct collection_report *report)
{
    if (pacer.young_is_on)
        pacer.credit_halvings = 0;
    if (pacer.fruitful)
        pacer.credit += CREDIT_SHARE * (double)(report->time >> pacer.credit_halvings);
    pacer.young_is_on = options.young && pacer.fruitful && pacer.credit > 0 && !report->forked &&
                        !is_crowded(report->crowd);
}

static void note_full(const struct collection_report *report)
{
    size_t growth = size_excess(report->in_use_at_end, pacer.live);
    pacer.fruitful = report->reclaimed + report->held > growth / 8;
    pacer.newly_held = size_excess(report->held, pacer.held);
    pacer.held = report->held;
    pacer.forks = report->forked;
    pacer.is_serial = pacer_is_serial(report->steps);
    pacer.crowd = report->crowd;
    /* The wait for a huge page is nothing beside such a pause. */
    if (is_crowded(pacer.crowd))
        region_stay_huge();
    pacer.slack = pacer.fruitful || options.ignore_free || !pacer.pace.may_free_all
                      ? 0
                      : size_min(size_max(4 * pacer.slack, percent_of(SLACK_FIRST, options.growth)),
                                 percent_of(SLACK_MOST, options.growth));
    pacer.live = pacer.floor = size_excess(report->in_use_at_end, report->reclaimed);
    STORE_RELAXED(pacer.roots, report->roots);
    STORE_RELAXED(pacer.untouched, report->untouched);
    pacer.work = size_excess(report->marked, report->untouched) + report->roots;
    pacer.unscanned = report->forked ? 0 : size_excess(pacer.work, report->scanned);
    if (report->concurrent)
        pacer.runway = size_excess(report->in_use_at_end, report->in_use_at_start);
    if (pacer.fruitful)
        STORE_RELAXED(heap.clear_recycled, true);
    set_goal();
    pacer.full_cost = (double)report->time / (double)(pacer.goal - pacer.floor);
    consider_young(report);
    set_threshold();
}

void pacer_note_collection(const struct collection_report *report)
{
    if (report->young)
        note_young(report);
    else
        note_full(report);
    STORE_RELAXED(pacer.low_water, pacer.floor);
}

bool pacer_uses_young(void)
{
    return pacer.young_is_on;
}

void pacer_note_skip(size_t in_use)
{
    pacer.young_is_on = false;
    pacer.trigger = in_use + size_max(in_use / 4, HEADROOM_LEAST);
    STORE_RELAXED(pacer.goal, pacer.trigger);
    set_threshold();
}

void pacer_note_concurrent_start(size_t in_use)
{
    STORE_RELAXED(pacer.start, in_use);
    STORE_RELAXED(pacer.expected, size_max(size_min(in_use, expected_work(in_use)), 1));
    STORE_RELAXED(pacer.finish_by,
                  size_max(pacer.goal, in_use + size_excess(pacer.goal, pacer.live) / 8));
}

/* The program may use a third of the runway at once, and earns most of the rest as marking goes. */
bool pacer_is_behind(size_t in_use, size_t marked)
{
    size_t start = LOAD_RELAXED(pacer.start);
    size_t expected = LOAD_RELAXED(pacer.expected);
    size_t runway = size_excess(LOAD_RELAXED(pacer.finish_by), start);
    return in_use >
           start + percent_of(runway, (unsigned)(33 + 57 * size_min(marked, expected) / expected));
}

bool pacer_is_late(size_t in_use)
{
    return in_use > LOAD_RELAXED(pacer.finish_by);
}

/* One large request is no stride, and nor are several that the program frees again. */
void pacer_note_step(size_t in_use, size_t request)
{
    pacer.stride =
        size_min(size_min(request, pacer.last_request), size_excess(in_use, pacer.last_in_use));
    pacer.last_request = request;
    pacer.last_in_use = in_use;
}

bool pacer_is_overdue(size_t in_use)
{
    return in_use + STRIDES_AHEAD * pacer.stride >
           pacer.finish_by + size_excess(pacer.goal, pacer.live) / 2;
}

void pacer_note_use(size_t in_use)
{
    if (in_use < LOAD_RELAXED(pacer.low_water))
        STORE_RELAXED(pacer.low_water, in_use);
}

size_t pacer_expected_growth(size_t in_use)
{
    return LOAD_RELAXED(pacer.fruitful) ? size_excess(LOAD_RELAXED(pacer.goal), in_use) : 0;
}
