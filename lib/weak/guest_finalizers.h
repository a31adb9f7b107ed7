/* libgc's finalizers. Unlike Besom's own they have an order, and their data is a root. A disclaim
 * procedure is one of a second series, which comes after all else that can be seen of a death. */
#ifndef BESOM_WEAK_GUEST_FINALIZERS_H
#define BESOM_WEAK_GUEST_FINALIZERS_H

#include "weak/annotations.h"

enum finalizer_series { SERIES_FINALIZERS, SERIES_DISCLAIMERS, SERIES_COUNT };

enum finalizer_rule {
    FINALIZE_UNORDERED,
    FINALIZE_ORDERED,       /* what the block reaches waits for a later collection, even itself */
    FINALIZE_IGNORING_SELF, /* the same, but for its direct pointers to itself */
    FINALIZE_LAST,          /* ordered, and it also waits for the unordered ones that reach it */
};

struct guest_finalizer {
    void (*run)(void *block, void *data); /* NULL for none */
    void *data;
    enum finalizer_rule rule;
};

/* These take the lock. */

/* It leaves one that is already due to run. False if there is no memory. */
bool guest_finalizer_exchange(enum finalizer_series series, uintptr_t block,
                              struct guest_finalizer *finalizer);

/* Takes one that is due, and returns its block; or NULL. */
void *guest_finalizer_take_due(enum finalizer_series series, struct guest_finalizer *finalizer);

/* Makes every finalizer due, reachable or not. False if there is none. */
bool guest_finalizers_make_all_due(void);

/* Whether the block's disclaim procedure is due. With `revives`, it no longer is afterwards. */
bool guest_disclaimer_is_due(uintptr_t block, bool revives);

/* Quick hints, without the lock. */
size_t guest_finalizers_count(enum finalizer_series series, bool are_due);
bool guest_finalizers_exist(void);

/* The rest need LOCK_ANNOTATIONS. */

void guest_finalizers_forget(uintptr_t block);
void guest_finalizers_visit(registration_visitor *visit);
void guest_finalizers_visit_kept(void (*visit)(uintptr_t address));

/* See registry.h. The third marks from the roots that they hold. */
void guest_finalizers_unsettle(void);
void guest_finalizers_start_pass(void);
bool guest_finalizers_settle_some(struct marker *marker, size_t most);

/* In a pause: marks from those roots. */
void guest_finalizers_mark_roots(struct marker *marker);

/* In the pause that ends marking. The first marks every block that has one. After the second, a
 * block is unmarked only if no block with an ordered one reaches it. */
void guest_finalizers_spare(struct marker *marker);
void guest_finalizers_order(struct marker *marker, void (*drain)(void));

/* Then: makes those of unmarked blocks due, and marks all that they reach. */
void guest_finalizers_queue(enum finalizer_series series, struct marker *marker,
                            void (*drain)(void));

#endif
