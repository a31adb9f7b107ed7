/* The twin is a child that raises no SIGCHLD, and that a plain wait does not see. It starts with
 * the program's table of descriptors and not a copy, so it keeps no file open. */
#include "twin/twin.h"

#include "dirty/dirty.h"
#include "os/clock.h"
#include "os/event_log.h"
#include "os/sandbox.h"
#include "os/signal_mask.h"
#include "roots/copy.h"
#include "twin/huge_pages.h"
#include "twin/inheritance.h"
#include "twin/life.h"
#include "twin/obstacles.h"
#include "weak/reads.h"

#include <sched.h>
#include <string.h>
#include <sys/wait.h>

#define LOOK_EVERY (250 * MICROSECOND)
/* A twin that gives no sign of life for this long is ended. */
#define SILENCE_MOST (10 * SECOND)

/* After each failure in a row, twice as many collections do without one, up to 2 to this power. */
enum { REST_DOUBLINGS_MOST = 4 };

PER_PROCESS static struct {
    _Atomic long id; /* until it has been waited for; changed in a pause or under LOCK_HELPERS */
    _Atomic unsigned suspensions;
    const char *_Atomic forbidden; /* only ever set */
} child;

/* Guarded by LOCK_COLLECTOR. Any thread reads last_look. */
static struct {
    struct verdict *verdict; /* NULL between collections */
    bool has_judged;
    uint64_t start, last_look, last_sign;
    size_t signs_of_life;
    const char *failure;      /* the last */
    unsigned failures, rests; /* in a row; and collections still to do without */
} twin;

static const char *const failures[] = {
    [TWIN_FORKED] = "the twin was ended before it had finished",
    [TWIN_APART] = "the twin was ended before it had finished",
    [TWIN_LACKED_FILES] = "the twin could not close its descriptors, or open /proc",
    [TWIN_LACKED_PAGES] = "the program keeps leaving new memory out of forks",
    [TWIN_LACKED_ROOM] = "there is too little memory for a twin",
    [TWIN_COULD_NOT_READ] = "the twin could not read some of the program's memory",
};

static const char *fail(const char *reason, bool may_be_cured)
{
    twin.rests =
        may_be_cured && !twin.failures ? 0 : 1U << size_min(twin.failures, REST_DOUBLINGS_MOST);
    twin.failures++;
    return twin.failure = reason;
}

const char *twin_obstacle(void)
{
    if (child.forbidden)
        return child.forbidden;
    if (child.suspensions)
        return "the program was changing its process";
    if (!twin.rests)
        return obstacles_find();
    twin.rests--;
    return twin.failure;
}

/* With every signal blocked, and the lock or a pause. */
static void end_child(void)
{
    if (!child.id)
        return;
    /* The id is ours to kill only while it is our child's. */
    if (raw_syscall(SYS_wait4, child.id, NULL, __WCLONE | WNOHANG, NULL) == 0) {
        raw_syscall(SYS_kill, child.id, SIGKILL);
        raw_syscall(SYS_wait4, child.id, NULL, __WCLONE, NULL);
    }
    child.id = 0;
}

/* The same. One that somebody has stopped is of no more use. */
static bool child_is_gone(void)
{
    int status = 0;
    long result =
        child.id ? raw_syscall(SYS_wait4, child.id, &status, __WCLONE | WNOHANG | WUNTRACED, NULL)
                 : -ECHILD;
    if (result > 0 && WIFSTOPPED(status))
        end_child();
    if (result)
        child.id = 0;
    return result;
}

static void end_child_now(void)
{
    if (!child.id)
        return;
    uint64_t mask = lock_take_blocking(LOCK_HELPERS, ALL_SIGNALS);
    end_child();
    lock_give_unblocking(LOCK_HELPERS, mask);
}

static const char *fork_child(struct marker *marker)
{
    long program = raw_syscall(SYS_getpid);
    /* The listener is not stopped. */
    lock_take(LOCK_METADATA);
    long id = raw_syscall(SYS_clone, CLONE_FILES | CLONE_UNTRACED);
    lock_give(LOCK_METADATA);
    if (id == 0)
        twin_live(twin.verdict, marker, program);
    if (id < 0)
        return "the kernel refused to fork";
    child.id = id;
    while (twin.verdict->stage == TWIN_FORKED && !child_is_gone())
        raw_syscall(SYS_sched_yield);
    return NULL;
}

const char *twin_start(struct marker *marker)
{
    inheritance_mark_the_rest(marker);
    marker_drain(marker, 0);
    if (root_copy_take_failure() || marking.failed)
        return fail(failures[TWIN_COULD_NOT_READ], false);
    twin.verdict = verdict_open();
    const char *failure = twin.verdict ? fork_child(marker) : failures[TWIN_LACKED_ROOM];
    if (failure) {
        twin_drop();
        return fail(failure, false);
    }
    twin.has_judged = false;
    twin.start = twin.last_sign = clock_now();
    weak_reads_begin();
    dirty_note_fork();
    return NULL;
}

bool twin_is_worth_a_look(void)
{
    return clock_now() - LOAD_RELAXED(twin.last_look) >= LOOK_EVERY;
}

/* Counted in looks that are close together, since the whole process may have been stopped. */
static bool has_fallen_silent(uint64_t now)
{
    size_t signs = twin.verdict->signs_of_life;
    if (signs != twin.signs_of_life || now - twin.last_look > SILENCE_MOST / 4)
        twin.last_sign = now;
    twin.signs_of_life = signs;
    return now - twin.last_sign > SILENCE_MOST;
}

/* Until it is gone, each page that the program writes is copied. So its news waits for that. */
static bool has_ended(void)
{
    uint64_t now = clock_now();
    if (has_fallen_silent(now))
        end_child_now();
    STORE_RELAXED(twin.last_look, now);
    uint64_t mask = lock_take_blocking(LOCK_HELPERS, ALL_SIGNALS);
    bool is_gone = child_is_gone();
    lock_give_unblocking(LOCK_HELPERS, mask);
    return is_gone;
}

static enum twin_news hear_end(enum twin_stage stage)
{
    const char *words = twin.verdict->last_words + strlen("besom: ");
    if (stage == TWIN_ABORTED)
        message_abort("%.*s", (int)strcspn(words, "\n"), words);
    if (stage == TWIN_DONE || stage == TWIN_LACKED_PAGES)
        inheritance_learn(twin.verdict);
    if (stage != TWIN_DONE) {
        fail(failures[stage], stage == TWIN_LACKED_PAGES);
        return TWIN_HAS_FAILED;
    }
    event_log("concurrent", "mark", twin.start);
    verdict_adopt_findings();
    twin.has_judged = true;
    return TWIN_HAS_JUDGED;
}

enum twin_news twin_look(void)
{
    if (twin.has_judged)
        return TWIN_HAS_JUDGED;
    bool is_gone = has_ended();
    marking.marked_bytes = twin.verdict->marked_bytes;
    return is_gone ? hear_end(twin.verdict->stage) : TWIN_IS_MARKING;
}

void twin_await(uint64_t deadline)
{
    _Atomic uint32_t never = 0;
    twin.verdict->is_awaited = true;
    for (uint64_t now = clock_now(); now < deadline && !has_ended(); now = clock_now())
        futex_wait(&never, 0, size_min(deadline - now, 2 * LOOK_EVERY));
}

bool twin_apply_verdict(uint64_t deadline)
{
    while (!verdict_apply_some())
        if (clock_now() >= deadline)
            return false;
    return true;
}

bool twin_conclude(void)
{
    bool has_revived = weak_reads_any(verdict_condemns) || annotation_signals.has_revealed;
    weak_reads_end();
    if (has_revived) {
        fail("the program followed a weak reference to a block that the twin found dead", false);
        return false;
    }
    verdict_apply_rest();
    twin.failures = 0;
    return true;
}

void twin_tidy_up(void)
{
    twin_drop();
    huge_pages_restore();
}

/* Before a filter that could kill for these calls, the child has been ended. */
void twin_drop(void)
{
    end_child_now();
    weak_reads_end();
    if (sandbox_is_open())
        verdict_close();
    twin.verdict = NULL;
}

/* A twin starts only in a pause, so this thread either is seen to suspend, or sees the id. */
void twin_suspend(void)
{
    child.suspensions++;
    end_child_now();
}

void twin_resume(void)
{
    child.suspensions--;
}

void twin_forbid(const char *reason)
{
    child.forbidden = reason;
    end_child_now();
}
