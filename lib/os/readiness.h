/* Whether Besom has started in this process. */
#ifndef BESOM_OS_READINESS_H
#define BESOM_OS_READINESS_H

#include "base/compiler.h"

/* False in a child of vfork, which shares its parent's memory but sees none of its threads. */
bool process_is_own(void);

/* Points to a word that is 1 once Besom is ready in this process, and that a fork wipes. It is -1
 * under an emulator, which wipes nothing. */
extern const _Atomic int *process_witness __attribute__((visibility("hidden")));

static inline bool process_is_ready(void)
{
    int witness = *__atomic_load_n(&process_witness, __ATOMIC_ACQUIRE);
    return LIKELY(witness > 0) || (witness && process_is_own());
}

/* In process/start.c: the one call that goes up through the layers. */
void process_start_slowly(void);

/* Comes before anything else that uses the heap. It also notices a fork that ran no handlers. */
static inline void process_start(void)
{
    if (UNLIKELY(!process_is_ready()))
        process_start_slowly();
}

/* In this process, or in one that it was forked from. */
bool process_has_started(void);

/* Ends start-up, or the change into a child. */
void process_declare_ready(void);

/* True in the child of a fork that ran no handlers, if another thread may have held a lock. The
 * answer is kept from then on. */
bool process_may_have_orphaned_locks(void);

#endif
