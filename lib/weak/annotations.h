/* What the program has said about single blocks: pins, weak references, finalizers, and
 * ranges being written without the barrier. Each `block` is the start of an allocated one. */
#ifndef BESOM_WEAK_ANNOTATIONS_H
#define BESOM_WEAK_ANNOTATIONS_H

#include "mark/marker.h"
#include "os/lock.h"

/* A weak reference is a data block, so that marking does not follow it. */
struct besom_weak {
    void *target;
};

struct finalizer {
    void (*run)(void *block, void *data);
    void *data;
};

/* What the libgc layer and a pause tell each other without the lock. */
extern struct annotation_signals {
    /* A thread may be turning a hidden pointer into a real one, so no annotated block may die. */
    atomic_bool revealing;
    atomic_bool has_revealed;            /* ever, in any way; set before the above */
    bool are_due[2];                     /* by enum finalizer_series; only a hint */
    void (*_Atomic on_due)(void *block); /* if not NULL, a pause calls it for each such finalizer */
    /* A block whose ordered finalizer can never run, complemented so that it is no root; or 0. */
    _Atomic uintptr_t cycle;
} annotation_signals;

/* Is told of a link and its target, or of a block and its finalizer. */
typedef void registration_visitor(const char *what, uintptr_t address, uintptr_t value);

/* False if there is no memory. */
bool annotations_pin(uintptr_t block);
bool annotations_add_weak(struct besom_weak *weak, uintptr_t block);
bool annotations_set_finalizer(uintptr_t block, struct finalizer finalizer);
bool annotations_begin_write(struct range range);

void annotations_unpin(uintptr_t block);

/* False if it ends a write for which annotations_begin_write had no memory. */
bool annotations_end_write(struct range range);

/* A quick hint, without the lock. */
bool annotations_exist(void);

/* The block is being freed: drops its pins and finalizer, and clears weak references to it. */
void annotations_forget(uintptr_t block);

/* Takes a finalizer that is due, and returns its block, or NULL if there is none. */
void *annotations_take_due(struct finalizer *finalizer);

/* With the lock held: visits each address that a pin or a finalizer keeps alive. */
void annotations_visit_kept(void (*visit)(uintptr_t address));

/* Whether the program is waiting to hear of some block's death. A quick hint, without the lock. */
bool annotations_await_deaths(void);

/* In the pause that starts a full marking. */
void annotations_unsettle(void);

/* In a pause: marks the blocks that are pinned, being written, or waiting for their finalizer. The
 * first pause of a concurrent marking may leave some to the last, or to the pass below. */
void annotations_mark_roots(struct marker *marker, bool young, bool may_leave_some);

/* While the program runs: a pass that does what the last pause can then pass over, a little at each
 * call, and may add to the marker's work. True once it is over. They take the lock. */
void annotations_start_pass(void);
bool annotations_settle_some(struct marker *marker);

/* In the pause that ends marking: clears weak references to unmarked blocks, makes their finalizers
 * due, and marks what those need. `drain` finishes all marking work. */
void annotations_resolve(struct marker *marker, bool young, void (*drain)(void));

#endif
