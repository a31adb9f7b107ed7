/* The collection: one state machine, for every kind.
 *
 *   IDLE --young or full: one pause--------------------------> SWEEPING --> IDLE
 *   IDLE --concurrent: a pause--> MARKING --rounds, a pause--> SWEEPING --> IDLE
 *   IDLE --forked: a pause------> MARKING --a twin, a pause--> SWEEPING --> IDLE
 *
 * A concurrent collection becomes a forked one where writes cannot be tracked.
 *
 * Unless a call says otherwise, its caller holds LOCK_COLLECTOR and runs on the private stack with
 * the program's signals blocked, as schedule.c sees to. */
#ifndef BESOM_COLLECT_COLLECTION_H
#define BESOM_COLLECT_COLLECTION_H

#include "collect/pacer.h"
#include "collect/pause.h"

enum collection_phase { PHASE_IDLE, PHASE_MARKING, PHASE_SWEEPING };

/* How the layers above follow collections. Each may be NULL, and is set at start-up. */
extern struct collection_hooks {
    void (*prepare)(void); /* before any root is read */
    void (*started)(void);
    void (*inspect)(void); /* in the pause, once marking is complete */
    void (*swept)(size_t reclaimed_bytes);
    void (*skipped)(const char *reason);
    void (*stepped)(void); /* often, and never in a pause */
    int (*replace)(void);  /* runs when a collection is asked for, and then no other does */
} collection_hooks;

/* Any thread may ask these four. */
enum collection_phase collection_phase(void);
bool collection_is_forked(void);
bool collection_should_assist(void);
bool collection_marking_needs_attention(void);

/* Where the collecting thread has saved its registers. Set it before any step. */
void collection_set_caller(struct caller caller);

/* Whether a full collection must come before the next young one. */
bool collection_needs_full(void);

/* From PHASE_IDLE. Each returns false if the collection was skipped. */
bool collection_start_young(bool may_give_up);
bool collection_start_full(void);
bool collection_start_concurrent(void);

/* The same for what the pacer advises, before a request of that size. It may only take a step
 * towards it, and stay in PHASE_IDLE. */
void collection_start_due(enum pacer_advice advice, size_t request);

/* In PHASE_MARKING: a short step, longer for a large request, or all that are left. False if
 * marking had to be dropped. */
void collection_advance_marking(size_t request);
bool collection_finish_marking(void);

/* In PHASE_SWEEPING, sweeps up to that many spans. */
void collection_sweep(size_t most);
void collection_finish_sweep(void);

/* From any phase to PHASE_IDLE, with no pause and no accounts. It needs no private stack. */
void collection_wind_up(void);

/* The same, and the next collection will be full. */
void collection_distrust_marks(void);

void collection_reset_after_fork(void);

#endif
