/* The steps of one collection, from its first pause to the end of its sweep, and their accounts.
 * The caller holds the collector's lock, runs on the private stack and has blocked all signals. */
#ifndef BESOM_COLLECT_ACCOUNTS_H
#define BESOM_COLLECT_ACCOUNTS_H

#include "collect/collection.h"
#include "collect/pacer.h"

enum collection_phase { PHASE_IDLE, PHASE_MARKING, PHASE_SWEEPING };

/* Any thread may ask these three. */
enum collection_phase collection_phase(void);
bool collection_should_assist(void);
bool collection_marking_needs_attention(void);

/* Where the collecting thread has saved its registers. Set it before any step. */
void collection_set_caller(struct caller now);

/* From PHASE_IDLE. Each returns false if the collection was skipped. */
bool collection_start_young(bool may_give_up);
bool collection_start_full(void (*inspect)(void));
bool collection_start_concurrent(void);

/* In PHASE_MARKING: a short step, longer for a large request. False if marking had to be
 * dropped. */
bool collection_advance_marking(size_t request);
bool collection_finish_marking(void);

/* From any phase to PHASE_IDLE, with no pause and no accounts. It needs no private stack. */
void collection_wind_up(void);

/* In PHASE_SWEEPING: sweeps up to that many spans. */
void collection_sweep(size_t most);

void collection_note_skip(const char *reason);
void collection_reset_after_fork(void);

#endif
