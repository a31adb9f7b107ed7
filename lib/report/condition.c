#include "report/condition.h"

#include "base/options.h"
#include "collect/pacer.h"
#include "collect/schedule.h"
#include "dirty/dirty.h"

static const char *untracked_reason(void)
{
    return options.page_tracking ? dirty_tracking_obstacle() : "the option page_tracking is off";
}

static const char *reason_for(enum marking_way way)
{
    switch (way) {
    case MARKING_BRIEF:
        return stats.collections_full ? "the heap is small enough for one short pause"
                                      : "there has been no full collection yet";
    case MARKING_CONCURRENT:
        return untracked_reason() ? "little can have been written unseen"
                                  : "written pages are tracked";
    case MARKING_FORKED:
        return "written pages cannot be tracked";
    case MARKING_STOPPED:
        return options.concurrent ? stats_long_pause_reason : "the option concurrent is off";
    }
    return NULL;
}

struct condition condition_now(void)
{
    enum marking_way way = options.concurrent ? LOAD_RELAXED(stats_notes.way) : MARKING_STOPPED;
    size_t limit = pacer_limit();
    return (struct condition){
        .way = way,
        .way_reason = reason_for(way),
        .untracked_reason = untracked_reason(),
        .held_reason = schedule_held_reason(),
        .skip_reason =
            LOAD_RELAXED(stats_notes.is_skipping) ? LOAD_RELAXED(stats_notes.skip_reason) : NULL,
        .limit = limit,
        .growth = LOAD_RELAXED(options.growth),
        .reclaim = LOAD_RELAXED(options.reclaim),
        .is_over_limit = pacer_live_bytes() > limit,
    };
}

void condition_inquire(void)
{
    pacer_read_limit();
    if (options.page_tracking)
        dirty_try_tracking();
}

const char *marking_way_name(enum marking_way way)
{
    static const char *const names[] = { [MARKING_BRIEF] = "brief",
                                         [MARKING_CONCURRENT] = "concurrent",
                                         [MARKING_FORKED] = "forked",
                                         [MARKING_STOPPED] = "stopped" };
    return names[way];
}
