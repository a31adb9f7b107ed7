/* The word in which each thread tells the collector what it is doing, and the gate at which
 * threads wait out a pause. Both live in memory that the kernel wipes in the child of any fork.
 * Everything here is async-signal-safe. */
#ifndef BESOM_WORLD_THREAD_STATE_H
#define BESOM_WORLD_THREAD_STATE_H

#include "arch/processor.h"
#include "base/compiler.h"

#include <sys/types.h>

/* Any other activity is the address of the spilled registers of a thread in a safe region. */
enum { ACTIVITY_RUNNING, ACTIVITY_REPLACING_IMAGE };

struct thread_state {
    /* The thread's id, below a count of claims. Taken by compare-and-swap; 0 while never used. */
    _Alignas(CACHE_LINE_BYTES) _Atomic uint64_t owner;
    _Atomic uintptr_t activity; /* written only by the owner */
};

/* What a thread remembers of its state. Only thread_state.c writes it. */
struct thread_claim {
    struct thread_state *state;
    uint64_t owner; /* what state->owner holds, unless a fork has wiped it */
    const _Atomic uint32_t *gate;
    pid_t lender; /* this thread's id, once another task may share its thread-local variables */
};

extern THREAD_LOCAL struct thread_claim thread_claim __attribute__((visibility("hidden")));

static inline bool thread_claim_stands(void)
{
    return thread_claim.state && thread_claim.state->owner == thread_claim.owner;
}

/* Tries to make the claim stand. */
void thread_claim_renew(void);

/* Before vfork or clone makes a task that shares the calling thread's thread-local variables. */
void thread_state_share(void);

/* True in that other task. */
bool thread_state_is_borrowed(void);

static inline struct thread_state *thread_state_own_if_claimed(void)
{
    if (UNLIKELY(!thread_claim_stands() || (thread_claim.lender && thread_state_is_borrowed())))
        return NULL;
    return thread_claim.state;
}

/* The calling thread's state, claimed on first use. NULL if it cannot have one, as in a vfork
 * child; such a thread always counts as running. */
static inline struct thread_state *thread_state_own(void)
{
    if (UNLIKELY(!thread_claim_stands()))
        thread_claim_renew();
    return thread_state_own_if_claimed();
}

uintptr_t thread_state_activity_of(pid_t thread);

/* Each thread that has a state; some may have ended. */
void thread_states_visit_owners(void (*visit)(unsigned thread, void *context), void *context);

void thread_states_reset_after_fork(void);

/* Closes the gate and returns the number of this pause, which is odd; or 0 if there is no
 * memory. */
uint32_t gate_close(void);
void gate_open(void);

/* For a thread that has a state. */
static inline bool gate_is_closed(void)
{
    return *thread_claim.gate & 1;
}

/* For a thread that has a state or has been signalled.
 * Returns when that pause is over; with 0, when the gate is open. */
void gate_wait(uint32_t pause);

#endif
