/* Which thread_heap a thread uses. */
#ifndef BESOM_ALLOC_THREAD_H
#define BESOM_ALLOC_THREAD_H

#include "heap/thread_heap.h"

/* For the fast paths: this thread's own heap, or an empty one. Never NULL. */
static ALWAYS_INLINE struct thread_heap *thread_fast_heap(void)
{
    return LIST_ENTRY(besom_thread_v1, struct thread_heap, inlined);
}

void thread_init(void);

/* Sends all of this thread's calls to the slow paths. */
void thread_close_fast_paths(void);

/* mallopt's M_PERTURB: unless it is 0, freed blocks are filled with it, and new ones with its
 * complement. That closes this thread's fast paths at once, and another's when it next leaves them.
 */
extern _Atomic int thread_perturbation;
void thread_set_perturbation(int value);

extern THREAD_LOCAL struct thread_heap *own_heap __attribute__((visibility("hidden")));

/* NULL if it has none. While blocks are observed, the fast paths are not given it. */
static inline struct thread_heap *thread_own_heap(void)
{
    return own_heap;
}

/* The same, but creates it if the thread may have one. */
struct thread_heap *thread_ensure_heap(void);

/* Its own heap, or else the shared one, locked until thread_leave. NULL if there is no memory. */
struct thread_heap *thread_enter(void);
void thread_leave(struct thread_heap *local);

#endif
