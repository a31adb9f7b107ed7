#include "collect/quiet.h"

/* A process is quiet if it used less than this part of one processor since the last look, and its
 * heap changed by less than this part. */
enum { QUIET_PROCESSOR_SHARE = 4, QUIET_CHANGE_SHARE = 16 };

/* A heap that has changed by this much since it was last tidied is news. */
enum { NEWS_SHARE = 8 };
#define NEWS_LEAST (8 * MIB)

/* Marking takes about a nanosecond a byte, so this holds tidying to a twentieth of a processor. */
enum { REST_PER_BYTE = 20 };

/* Blocks can be lost without any change in size. So it is tidied again, at intervals that double.
 */
#define SECOND_LOOK_LEAST (4 * SECOND)
enum { DOUBLINGS_MOST = 16 };

/* malloc_trim may spend a twentieth of the time collecting, and owe for a few collections. The
 * share halves after each that finds nothing. */
enum { TRIM_SHARE = 20, TRIMS_ON_CREDIT = 3, TRIM_HALVINGS_MOST = 6 };

static struct {
    struct look last, tidied;
    bool has_tidied;
    unsigned doublings;
} quiet;

static struct {
    uint64_t paid_at, credit;
    size_t in_use; /* after the last */
    unsigned halvings;
} trims;

static size_t distance(size_t first, size_t second)
{
    return size_max(first, second) - size_min(first, second);
}

static bool is_quiet(struct look before, struct look now)
{
    return before.time &&
           size_excess(now.processor_time, before.processor_time) <
               (now.time - before.time) / QUIET_PROCESSOR_SHARE &&
           distance(now.in_use, before.in_use) < now.resident / QUIET_CHANGE_SHARE;
}

static bool is_news(struct look now)
{
    size_t least = size_max(NEWS_LEAST, quiet.tidied.resident / NEWS_SHARE);
    return now.resident >= quiet.tidied.resident + least ||
           distance(now.in_use, quiet.tidied.in_use) >= least;
}

bool quiet_wants_tidying(struct look now)
{
    struct look before = quiet.last;
    if (now.time - before.time < QUIET_LOOK_EVERY)
        return false;
    quiet.last = now;
    if (!is_quiet(before, now))
        return false;
    uint64_t rested = now.time - quiet.tidied.time;
    uint64_t rest = size_min(now.in_use, quiet.tidied.in_use) * REST_PER_BYTE;
    if (is_news(now)) {
        quiet.doublings = 0;
        return rested >= rest;
    }
    if (!quiet.has_tidied || rested >> quiet.doublings < size_max(rest, SECOND_LOOK_LEAST))
        return false;
    quiet.doublings += quiet.doublings < DOUBLINGS_MOST;
    return true;
}

void quiet_note_tidied(struct look now)
{
    quiet.last = quiet.tidied = now;
    quiet.has_tidied = true;
}

bool quiet_allows_trim(uint64_t now, size_t in_use)
{
    return trims.paid_at <= now + trims.credit ||
           in_use > trims.in_use + size_max(trims.in_use / 4, NEWS_LEAST);
}

void quiet_note_trim(uint64_t now, uint64_t duration, size_t in_use_before, size_t in_use)
{
    bool was_fruitful = in_use < in_use_before - in_use_before / NEWS_SHARE;
    trims.paid_at = (was_fruitful ? now : size_max(trims.paid_at, now)) +
                    (duration * TRIM_SHARE << (was_fruitful ? 0 : trims.halvings));
    trims.credit = duration * TRIM_SHARE * TRIMS_ON_CREDIT;
    trims.in_use = in_use;
    trims.halvings = was_fruitful ? 0 : trims.halvings + (trims.halvings < TRIM_HALVINGS_MOST);
}

void quiet_reset_after_fork(size_t resident, size_t in_use)
{
    quiet = (typeof(quiet)){ .tidied = { .resident = resident, .in_use = in_use } };
}
