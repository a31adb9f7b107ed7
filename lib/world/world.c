/* Stopping the world.
 *
 * The collector closes the gate. A thread in a safe region is stopped by that alone; any other is
 * signalled. The threads of the last pause are tried first, and /proc is listed only if some are
 * still missing, so a steady program is stopped without opening a descriptor under its feet.
 *
 * A listing can miss threads, so it proves nothing. The proof is the kernel's count: a stopped
 * thread can neither end nor start another, so when as many are accounted for as exist, all are. */
#include "world/world.h"

#include "arch/signal_context.h"
#include "arch/syscall.h"
#include "os/clock.h"
#include "os/helper_thread.h"
#include "os/region.h"
#include "os/sandbox.h"
#include "os/signal_mask.h"
#include "world/program_signals.h"
#include "world/stop_signal.h"
#include "world/tasks.h"
#include "world/thread_search.h"
#include "world/thread_state.h"

#include <valgrind/valgrind.h>

/* Long enough for a loaded machine to schedule a thread, or a vfork child to reach exec. */
#define PATIENCE SECOND
#define PATIENCE_UNDER_VALGRIND (20 * SECOND)
/* For a thread that has not taken the signal of the last pause, which was given up. */
#define PATIENCE_AFTER_FAILURE (2 * MILLISECOND)
/* Threads that end or cannot answer wake nobody, so the collector looks at intervals. */
#define SHORTEST_NAP (50 * MICROSECOND)
#define LONGEST_NAP (5 * MILLISECOND)
#define DELAY_BEFORE_INQUIRY (500 * MICROSECOND)

enum { BUCKETS = 512 };

enum standing {
    UNSIGNALLED, /* running, and not yet asked to stop */
    SIGNALLED,
    IN_HANDLER,
    IN_REGION,
    HARMLESS, /* exists, but runs none of the program's code */
    ENDED,
};

struct member {
    struct stop_request request;
    uintptr_t frame; /* IN_REGION: a stack pointer, which may be all that keeps its stack alive */
    pid_t thread;
    uint32_t next; /* in its bucket, as an index plus one */
    enum standing standing;
    bool owes_answer; /* an earlier signal may be pending still; more would pile up behind it */
    bool was_harmless;
};

/* All of this belongs to the one caller of world_stop. */
static struct roster {
    uint32_t buckets[BUCKETS]; /* by thread id, as an index plus one */
    struct member members[];
} * roster;

PER_PROCESS static struct {
    uint32_t locks;
    size_t count; /* of members; the caller is not one */
    pid_t process, caller;
    uint32_t pause; /* 0 if the caller is alone and the gate was left open */
    uint64_t start, patience, mask;
    const char *failure;
    bool is_first; /* no thread is known from an earlier pause */
    bool handler_checked;
    bool distrusts_regions;
    bool is_held;
    bool timed_out; /* kept for the next pause */
} world;

const char world_lock_is_busy[] = "the program was interrupted inside Besom";

static struct member *members_end(void)
{
    return roster->members + world.count;
}

static bool roster_reserve(size_t count)
{
    roster = region_start(REGION_THREAD_LIST);
    if (region_commit(REGION_THREAD_LIST, sizeof *roster + count * sizeof(struct member)))
        return true;
    world.failure = "there is no memory for the list of threads";
    return false;
}

static struct member *roster_find(pid_t thread)
{
    uint32_t link = roster->buckets[thread % BUCKETS];
    while (link && roster->members[link - 1].thread != thread)
        link = roster->members[link - 1].next;
    return link ? &roster->members[link - 1] : NULL;
}

static struct member *roster_append(pid_t thread, bool owes_answer, bool was_harmless)
{
    struct member *member = &roster->members[world.count++];
    member->thread = thread;
    member->standing = UNSIGNALLED;
    member->owes_answer = owes_answer;
    member->was_harmless = was_harmless;
    member->next = roster->buckets[thread % BUCKETS];
    roster->buckets[thread % BUCKETS] = (uint32_t)world.count;
    return member;
}

/* Keeps the threads that were alive in the last pause. */
static void roster_renew(pid_t last_caller)
{
    size_t count = world.count;
    world.count = 0;
    memset(roster->buckets, 0, sizeof roster->buckets);
    for (struct member *old = roster->members; old < roster->members + count; old++)
        if (old->standing != ENDED && old->thread != world.caller)
            roster_append(old->thread, old->owes_answer, old->standing == HARMLESS);
    if (last_caller && last_caller != world.caller && !roster_find(last_caller) &&
        roster_reserve(world.count + 1))
        roster_append(last_caller, false, false);
}

static void send_signal(struct member *member)
{
    if (!world.handler_checked && !stop_signal_install()) {
        world.failure = "the handler that stops threads cannot be installed";
        return;
    }
    world.handler_checked = true;
    long error = stop_signal_send(&member->request, world.process, member->thread, world.pause);
    member->owes_answer = !error;
    if (!error)
        member->standing = SIGNALLED;
    else if (error == -ESRCH)
        member->standing = ENDED;
    else
        world.failure = "a thread cannot be signalled";
}

/* Each settle_if function returns true if it has decided the member's standing. */

static bool settle_if_ended(struct member *member)
{
    if (task_exists(world.process, member->thread))
        return false;
    member->standing = ENDED;
    return true;
}

static bool settle_if_in_region(struct member *member, uintptr_t activity)
{
    if (activity == ACTIVITY_RUNNING || activity == ACTIVITY_REPLACING_IMAGE ||
        world.distrusts_regions)
        return false;
    member->frame = activity;
    member->standing = IN_REGION;
    return true;
}

/* An ending thread other than main is about to vanish, and is waited for. */
static bool settle_if_harmless(struct member *member)
{
    enum task_kind kind = task_kind_of(member->thread);
    if (kind != TASK_KERNEL_WORKER && !(kind == TASK_ENDING && member->thread == world.process))
        return false;
    member->standing = HARMLESS;
    return true;
}

static bool settle_if_known_harmless(struct member *member)
{
    if (!helper_thread_has_id(member->thread) &&
        !(member->was_harmless && member->thread == world.process))
        return member->was_harmless && settle_if_harmless(member);
    member->standing = HARMLESS;
    return true;
}

static void approach(struct member *member)
{
    uintptr_t activity = thread_state_activity_of(member->thread);
    if ((activity != ACTIVITY_RUNNING && settle_if_ended(member)) ||
        settle_if_in_region(member, activity) || settle_if_known_harmless(member) ||
        activity == ACTIVITY_REPLACING_IMAGE)
        return;
    if (!member->owes_answer || !task_has_pending_signal(member->thread, STOP_SIGNAL))
        send_signal(member);
    else if (world.timed_out)
        world.patience = PATIENCE_AFTER_FAILURE;
}

/* A thread that blocks the signal by a raw system call can still stop by entering a region. */
static void follow_up(struct member *member, uint64_t waited)
{
    if (stop_request_context(&member->request)) {
        member->standing = IN_HANDLER;
        member->owes_answer = false;
    } else if (waited >= SHORTEST_NAP && !settle_if_ended(member) &&
               waited >= DELAY_BEFORE_INQUIRY &&
               !settle_if_in_region(member, thread_state_activity_of(member->thread))) {
        settle_if_harmless(member);
    }
}

/* Returns how many members are still to stop. */
static uint32_t advance_members(uint64_t waited)
{
    uint32_t running = 0;
    for (struct member *member = roster->members; member < members_end(); member++) {
        if (member->standing == UNSIGNALLED)
            approach(member);
        else if (member->standing == SIGNALLED)
            follow_up(member, waited);
        running += member->standing == UNSIGNALLED || member->standing == SIGNALLED;
    }
    return running;
}

static void check_patience(void)
{
    if (!world.failure && clock_now() - world.start > world.patience)
        world.failure = "a thread did not stop in time";
}

static void stop_members(void)
{
    uint64_t start = clock_now();
    for (uint64_t waited = 0; !world.failure; waited = clock_now() - start) {
        uint32_t answers = stop_signal_answers();
        uint32_t running = advance_members(waited);
        if (!running)
            return;
        check_patience();
        stop_signal_await(answers, running, size_min(SHORTEST_NAP + waited / 4, LONGEST_NAP));
    }
}

struct listing {
    bool has_caller, has_news;
};

static void enlist(unsigned id, void *context)
{
    struct listing *listing = context;
    pid_t thread = (pid_t)id;
    struct member *member = roster_find(thread);
    if (thread == world.caller) {
        listing->has_caller = true;
    } else if (!member || member->standing == ENDED) {
        listing->has_news = true;
        if (member)
            member->standing = UNSIGNALLED;
        else if (roster_reserve(world.count + 1))
            roster_append(thread, false, false);
    }
}

/* A harmless thread can end at any time. One that was known before the count was read, and exists
 * after, was counted. */
static bool all_are_accounted_for(void)
{
    size_t existing = tasks_count();
    size_t accounted = 1;
    for (struct member *member = roster->members; member < members_end(); member++) {
        if (member->standing == HARMLESS)
            settle_if_ended(member);
        accounted += member->standing != ENDED;
    }
    return accounted == existing;
}

static void stop_everyone(void)
{
    unsigned searches = 0;
    if (world.failure)
        return;
    /* Listing is slow, and needless if only these are new. */
    helper_threads_visit(enlist, &(struct listing){ 0 });
    if (world.is_first)
        thread_states_visit_owners(enlist, &(struct listing){ 0 });
    for (stop_members(); !world.failure && !all_are_accounted_for(); stop_members()) {
        struct listing listing = { 0 };
        /* The /proc of another PID namespace counts our threads, but lists other ids for them. */
        if (!tasks_list(enlist, &listing) || !listing.has_caller)
            (searches++ ? thread_search_further : thread_search_known)(enlist, &listing);
        if (!listing.has_news)
            raw_syscall(SYS_sched_yield);
        check_patience();
    }
}

/* Comes last, because until then a running thread could install a handler. */
static bool regions_prove_unsafe(void)
{
    bool relies_on_regions = false;
    for (struct member *member = roster->members; member < members_end(); member++)
        relies_on_regions |= member->standing == IN_REGION;
    if (!relies_on_regions || !program_signals_bypass_stubs())
        return false;
    world.distrusts_regions = true;
    for (struct member *member = roster->members; member < members_end(); member++)
        if (member->standing == IN_REGION)
            member->standing = UNSIGNALLED;
    return true;
}

static void begin_pause(pid_t last_caller)
{
    world.process = (pid_t)raw_syscall(SYS_getpid);
    world.patience = RUNNING_ON_VALGRIND ? PATIENCE_UNDER_VALGRIND : PATIENCE;
    world.handler_checked = false;
    if (!roster_reserve(world.count))
        return;
    world.is_first = world.count == 0;
    roster_renew(last_caller);
    world.pause = gate_close();
    if (!world.pause)
        world.failure = "there is no memory for the threads' states";
}

static void open_gate(void)
{
    if (world.pause)
        gate_open();
    world.pause = 0;
}

static const char *stop_threads(void)
{
    pid_t last_caller = world.caller;
    world.caller = (pid_t)raw_syscall(SYS_gettid);
    world.failure = NULL;
    size_t existing = tasks_count();
    if (existing <= 1) {
        world.count = 0;
        return existing ? NULL : "the threads cannot be counted without /proc";
    }
    if (!sandbox_allows(ABLE_TO_STOP_THREADS))
        return "a seccomp filter forbids the calls that stop threads";
    begin_pause(last_caller);
    stop_everyone();
    if (!world.failure && regions_prove_unsafe())
        stop_everyone();
    world.timed_out = world.failure && clock_now() - world.start > world.patience;
    return world.failure;
}

const char *world_stop(uint32_t locks_to_hold, uint64_t patience)
{
    const uint32_t meanwhile =
        LOCK_BIT(LOCK_SITES) | LOCK_BIT(LOCK_METADATA) | LOCK_BIT(LOCK_KERNEL_HELD);
    if (!locks_take(locks_to_hold | meanwhile, patience))
        return world_lock_is_busy;
    /* Only now: the holder of a lock may be waiting for this thread to take part in a setuid. */
    if (!world.is_held)
        world.mask = signal_mask_block(ALL_SIGNALS);
    world.locks = locks_to_hold;
    world.start = clock_now();
    const char *failure = world.is_held ? NULL : stop_threads();
    locks_give(meanwhile);
    if (failure)
        world_resume();
    return failure;
}

void world_resume(void)
{
    locks_give(world.locks);
    world.locks = 0;
    if (world.is_held)
        return;
    open_gate();
    signal_mask_restore(world.mask);
}

const char *world_hold(uint32_t locks_left_free, uint64_t patience)
{
    const char *failure = world_stop(locks_left_free, patience);
    world.is_held = !failure;
    if (!failure)
        world_resume();
    return failure;
}

void world_let_go(void)
{
    world.is_held = false;
    world_resume();
}

uint64_t world_stop_time(void)
{
    return world.start;
}

static void visit_bytes(const void *start, size_t size, range_visitor *visit, void *context)
{
    visit((struct range){ (uintptr_t)start, (uintptr_t)start + size }, context);
}

static void visit_signal_frame(const ucontext_t *frame, range_visitor *visit, void *context)
{
    size_t size;
    const void *state = context_general_state(frame, &size);
    visit_bytes(state, size, visit, context);
    /* Valgrind leaves this part blank, and saves the registers elsewhere on the same stack. */
    if (!RUNNING_ON_VALGRIND && (state = context_vector_state(frame, &size)))
        visit_bytes(state, size, visit, context);
}

/* The address of a frame keeps the stack that holds it alive, and so has the rest of it scanned. */
void world_visit_registers(range_visitor *visit, void *context)
{
    if (!world.pause)
        return;
    for (struct member *member = roster->members; member < members_end(); member++) {
        if (member->standing == IN_HANDLER) {
            member->frame = (uintptr_t)stop_request_context(&member->request);
            visit_signal_frame((const ucontext_t *)member->frame, visit, context);
        }
        if (member->standing == IN_HANDLER || member->standing == IN_REGION)
            visit_bytes(&member->frame, sizeof member->frame, visit, context);
    }
}

/* The stack of a thread that sleeps is in no cache. */
static void prefetch_frames(uintptr_t innermost)
{
    for (size_t offset = 0; offset < PAGE_BYTES_LEAST / 2; offset += CACHE_LINE_BYTES)
        __builtin_prefetch((const void *)(innermost + offset), 0, 2);
}

void world_visit_frames(void (*visit)(struct frame frame))
{
    if (!world.pause)
        return;
    for (const struct member *member = roster->members; member < members_end(); member++) {
        if (member + 1 < members_end() && member[1].standing == IN_REGION)
            prefetch_frames(member[1].frame);
        if (member->standing == IN_HANDLER)
            visit(frame_of_context(stop_request_context(&member->request)));
        else if (member->standing == IN_REGION)
            visit(frame_of_spill(member->frame));
    }
}

void world_visit_threads(void (*visit)(const struct stopped_thread *thread, void *context),
                         void *context)
{
    if (!world.pause)
        return;
    for (const struct member *member = roster->members; member < members_end(); member++) {
        if (member->standing == IN_HANDLER)
            visit(&(struct stopped_thread){ member->thread, stop_request_context(&member->request),
                                            0 },
                  context);
        else if (member->standing == IN_REGION)
            visit(&(struct stopped_thread){ member->thread, NULL, member->frame }, context);
    }
}

size_t world_thread_count(void)
{
    return world.count;
}

bool world_has_thread(pid_t thread)
{
    const struct member *member = world.pause && thread > 0 ? roster_find(thread) : NULL;
    if (!member)
        return thread == world.caller;
    return member->standing != ENDED && !(member->standing == HARMLESS && thread == world.process);
}
