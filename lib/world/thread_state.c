/* States are found by thread id in a stack of hash tables, each twice the size of the one before.
 * A thread never gives its state back; a new thread takes over that of one which has ended. So the
 * tables grow with the number of threads alive at once, and nothing runs at thread exit. */
#include "world/thread_state.h"

#include "os/lock.h"
#include "os/region.h"
#include "os/sandbox.h"
#include "os/signal_mask.h"
#include "world/tasks.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>

enum { FIRST_LEVEL_STATES = 512, PROBES_PER_LEVEL = 4 };

struct board {
    _Atomic uint32_t gate;      /* odd while closed; written only by the collector */
    atomic_bool gate_has_queue; /* set before sleeping at the gate, so that opening it wakes */
    _Atomic pid_t process;      /* whose threads these are; set by the first claim */
    _Atomic unsigned levels;    /* publishes the tables' memory */
    struct thread_state states[];
};

static struct board *_Atomic board; /* publishes its memory */

THREAD_LOCAL struct thread_claim thread_claim;

static pid_t own_thread_id(void)
{
    return (pid_t)raw_syscall(SYS_gettid);
}

static size_t states_below(unsigned level)
{
    return ((size_t)FIRST_LEVEL_STATES << level) - FIRST_LEVEL_STATES;
}

static size_t board_size(unsigned levels)
{
    return sizeof(struct board) + states_below(levels) * sizeof(struct thread_state);
}

static bool board_ensure_levels(unsigned levels)
{
    if (board && board->levels >= levels)
        return true;
    if (!region_commit(REGION_THREAD_STATES, board_size(levels)))
        return false;
    struct range memory = region_committed(REGION_THREAD_STATES);
    raw_syscall(SYS_madvise, memory.start, range_size(memory), MADV_WIPEONFORK);
    board = (struct board *)memory.start;
    unsigned before = levels - 1;
    atomic_compare_exchange_strong(&board->levels, &before, levels);
    return true;
}

static struct thread_state *state_at_probe(pid_t thread, unsigned probe)
{
    unsigned level = probe / PROBES_PER_LEVEL;
    size_t mask = ((size_t)FIRST_LEVEL_STATES << level) - 1;
    return &board->states[states_below(level) + (((size_t)thread + probe) & mask)];
}

static pid_t owner_thread(uint64_t owner)
{
    return (pid_t)(uint32_t)owner;
}

static struct thread_state *state_of(pid_t thread)
{
    unsigned probes = board->levels * PROBES_PER_LEVEL;
    for (unsigned probe = 0; probe < probes; probe++)
        if (owner_thread(state_at_probe(thread, probe)->owner) == thread)
            return state_at_probe(thread, probe);
    return NULL;
}

/* The count of claims prevents this: A finds that owner X has ended; a new thread is given the id
 * X and adopts the state; A swaps its own id for X, and the two share one state. */
static bool try_claim(struct thread_state *state, pid_t thread)
{
    uint64_t owner = state->owner;
    pid_t previous = owner_thread(owner);
    if (previous && previous != thread && task_exists(board->process, previous))
        return false;
    /* Only a thread that a system call filter killed leaves its activity behind. */
    if (previous != thread && state->activity != ACTIVITY_RUNNING)
        return false;
    uint64_t claim = ((owner >> 32) + 1) << 32 | (uint32_t)thread;
    if (!atomic_compare_exchange_strong(&state->owner, &owner, claim))
        return false;
    state->activity = ACTIVITY_RUNNING;
    thread_claim.gate = &board->gate;
    thread_claim.state = state;
    thread_claim.owner = claim;
    thread_claim.lender = thread_claim.lender ? thread : 0;
    return true;
}

/* False in a process that only shares the memory, to which every owner would seem to have ended. */
static bool board_belongs_to_caller(void)
{
    pid_t process = (pid_t)raw_syscall(SYS_getpid);
    pid_t recorded = 0;
    return atomic_compare_exchange_strong(&board->process, &recorded, process) ||
           recorded == process;
}

static bool claim_state(void)
{
    if (!board_ensure_levels(1) || !board_belongs_to_caller())
        return false;
    pid_t thread = own_thread_id();
    struct thread_state *inherited = state_of(thread);
    if (inherited && try_claim(inherited, thread))
        return true;
    for (unsigned probe = 0; board_ensure_levels(probe / PROBES_PER_LEVEL + 1); probe++)
        if (try_claim(state_at_probe(thread, probe), thread))
            return true;
    return false;
}

bool thread_state_is_borrowed(void)
{
    return thread_claim.lender && sandbox_is_open() && thread_claim_stands() &&
           thread_claim.lender != own_thread_id();
}

void thread_claim_renew(void)
{
    if (!sandbox_is_open())
        return;
    uint64_t mask = signal_mask_block(ALL_SIGNALS);
    if (!thread_claim_stands())
        claim_state();
    signal_mask_restore(mask);
}

uintptr_t thread_state_activity_of(pid_t thread)
{
    struct thread_state *state = state_of(thread);
    return state ? state->activity : ACTIVITY_RUNNING;
}

void thread_states_visit_owners(void (*visit)(unsigned thread, void *context), void *context)
{
    for (size_t index = 0; index < states_below(board->levels); index++)
        if (board->states[index].owner)
            visit((unsigned)owner_thread(board->states[index].owner), context);
}

/* The mark stays for good. Were the lender to clear it on seeing its own id, a signal handler
 * could do so between this call and the vfork. */
void thread_state_share(void)
{
    if (thread_state_own())
        thread_claim.lender = owner_thread(thread_claim.owner);
}

/* Needed only where MADV_WIPEONFORK is refused or ignored, as under some emulators. */
void thread_states_reset_after_fork(void)
{
    if (board && board->levels && board->process != raw_syscall(SYS_getpid))
        memset(board, 0, board_size(board->levels));
}

uint32_t gate_close(void)
{
    return board_ensure_levels(1) ? ++board->gate : 0;
}

void gate_open(void)
{
    board->gate++;
    if (atomic_exchange(&board->gate_has_queue, false))
        futex_wake(&board->gate, INT_MAX);
}

void gate_wait(uint32_t pause)
{
    for (uint32_t now; (now = board->gate) & 1 && (!pause || now == pause);) {
        board->gate_has_queue = true;
        futex_wait(&board->gate, now, FOREVER);
    }
}
