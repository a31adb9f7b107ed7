/* What the program has said about single blocks: pins, weak references, finalizers, links, and
 * ranges being written without the barrier. Each `block` is the start of an allocated one. */
#ifndef BESOM_WEAK_ANNOTATIONS_H
#define BESOM_WEAK_ANNOTATIONS_H

#include "mark/marker.h"
#include "os/lock.h"

/* A weak reference is a data block, so that marking does not follow it. */
struct besom_weak {
    void *target;
};

/* All but the first are libgc's. Their data is a root, and they have a queue of their own. */
enum finalizer_rule {
    FINALIZE_NATIVE,
    FINALIZE_UNORDERED,
    FINALIZE_ORDERED,       /* what the block reaches waits for a later collection, even itself */
    FINALIZE_IGNORING_SELF, /* the same, but for its direct pointers to itself */
};

struct finalizer {
    void (*run)(void *block, void *data);
    void *data;
    enum finalizer_rule rule;
};

/* What the libgc layer and a pause tell each other without the lock. */
extern struct annotation_signals {
    /* A thread may be turning a hidden pointer into a real one, so no annotated block may die. */
    atomic_bool revealing;
    atomic_bool has_revealed; /* ever; set before the above */
    atomic_bool libgc_finalizers_are_due;
    /* A block whose ordered finalizer can never run, complemented so that it is no root; or 0. */
    _Atomic uintptr_t cycle;
} annotation_signals;

/* False if there is no memory. */
bool annotations_pin(uintptr_t block);
bool annotations_add_weak(struct besom_weak *weak, uintptr_t block);
bool annotations_set_finalizer(uintptr_t block, struct finalizer finalizer);
bool annotations_begin_write(struct range range);

/* For libgc's rules. Unlike the above, it leaves a finalizer that is already due to run. */
bool annotations_exchange_finalizer(uintptr_t block, struct finalizer *finalizer);

void annotations_unpin(uintptr_t block);

/* False if it ends a write for which annotations_begin_write had no memory. */
bool annotations_end_write(struct range range);

/* A quick hint, without the lock. */
bool annotations_exist(void);

/* The block is being freed: drops its pins and finalizer, and clears weak references to it. */
void annotations_forget(uintptr_t block);

/* Takes a finalizer that is due, and returns its block, or NULL if there is none. */
void *annotations_take_due(bool of_libgc, struct finalizer *finalizer);

/* With the lock held: visits each address that a pin or a finalizer keeps alive. */
void annotations_visit_kept(void (*visit)(uintptr_t address));

/* In a pause, on any marker: whether the address lies in a block that has one of libgc's finalizers
 * or is watched by a link. */
bool annotations_is_libgc_object(uintptr_t address);

/* In a pause: marks the blocks that are pinned, being written, or waiting for their finalizer. */
void annotations_mark_roots(struct marker *marker, bool young);

/* In the pause that ends marking: clears weak references to unmarked blocks, makes their finalizers
 * due, and marks what those need. `drain` finishes all marking work. */
void annotations_resolve(struct marker *marker, bool young, void (*drain)(void));

#endif
