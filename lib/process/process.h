/* Start-up, fork and exit. */
#ifndef BESOM_PROCESS_PROCESS_H
#define BESOM_PROCESS_PROCESS_H

#include "base/compiler.h"

/* How allocation and free must behave. Set once, at start-up. */
extern struct process {
    /* Points to a word that is 1 once Besom has started, and that a fork wipes. */
    const _Atomic int *ready;
    /* If not NULL, called in the pause that ends any marking. */
    void (*inspect)(void);
    bool observed;    /* every block takes the slow path, and has a label */
    bool records;     /* that is for leak reports, rather than for Valgrind or an audit */
    bool quarantines; /* a freed slot is not reused before the next sweep */
    bool caches;      /* freed blocks go to the thread's cache */
} process;

void process_start_slowly(void);

/* Comes before anything else that uses the heap. It also notices a fork that ran no handlers. */
static inline void process_start(void)
{
    if (UNLIKELY(!*__atomic_load_n(&process.ready, __ATOMIC_ACQUIRE)))
        process_start_slowly();
}

bool process_has_started(void);

/* Besom's handlers must be the first registered, so that they lock last and unlock first: those of
 * other libraries may allocate. */
void process_register_fork_handlers(void);

/* True in the child of a fork that ran no handlers, if another thread may have held a lock. */
bool process_may_have_orphaned_locks(void);

/* False in a child of vfork, which shares its parent's memory but sees none of its threads. */
bool process_is_own(void);

#endif
