#include "audit/pace.h"

#include "audit/account.h"
#include "os/clock.h"

enum {
    /* Checks come after every so many calls, a growing number, which catches the briefest
     * program. */
    CALLS_LEAST = 8,
    CALLS_GROWTH_DIVISOR = 4,
    /* They also come by the clock, with this many times a check's length between two. */
    REST_FACTOR = 2,
};

/* A skip takes no time, but its cause lasts. */
#define REST_AFTER_SKIP (10 * MILLISECOND)
#define NEVER UINT64_MAX

static _Atomic uint64_t calls; /* any thread counts them */

/* Changed under the collector's lock. Any thread reads the atomics, which publish nothing. */
static _Atomic uint64_t next_call = CALLS_LEAST; /* a check is due at this count, or at this time */
static _Atomic uint64_t next_time = NEVER;
static _Atomic uint64_t missed_calls; /* after which a check was due, and could not be made */
static atomic_bool was_skipped;
static uint64_t calls_at_last_attempt;
static const char *last_obstacle;

bool audit_is_due(void)
{
    return ledger && (++calls >= next_call || (next_time != NEVER && clock_now() >= next_time));
}

bool audit_is_making_checks(void)
{
    return ledger && !was_skipped;
}

bool audit_has_missed_most(void)
{
    return missed_calls > calls / 2;
}

static void schedule_by_calls(void)
{
    next_call = calls + size_max(CALLS_LEAST, calls / CALLS_GROWTH_DIVISOR);
    next_time = NEVER;
    calls_at_last_attempt = calls;
}

void audit_reset_after_fork(void)
{
    calls = missed_calls = 0;
    schedule_by_calls();
}

void audit_note_check(bool leaves_condemned)
{
    was_skipped = false;
    account_note_check(!leaves_condemned && !audit_has_missed_most());
    account_explain(audit_has_missed_most() ? last_obstacle : "");
}

void audit_note_skip(const char *reason)
{
    was_skipped = true;
    missed_calls += calls - calls_at_last_attempt;
    last_obstacle = reason;
    schedule_by_calls();
    account_note_skip(reason);
}

/* The program may hide what it likes meanwhile, so nothing is missed. */
void audit_note_disabled(void)
{
    was_skipped = true;
    account_note_skip("collection was disabled at the time");
}

void audit_end_check(uint64_t duration)
{
    schedule_by_calls();
    next_time = clock_now() + size_max(REST_FACTOR * duration, was_skipped ? REST_AFTER_SKIP : 0);
}
