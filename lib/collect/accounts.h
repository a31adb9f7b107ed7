/* What a collection found and cost, for the pacer, the statistics and the hooks. The caller holds
 * LOCK_COLLECTOR. */
#ifndef BESOM_COLLECT_ACCOUNTS_H
#define BESOM_COLLECT_ACCOUNTS_H

#include "collect/pause.h"

void accounts_open(bool young, bool concurrent);
void accounts_note_twin(void);
void accounts_note_pause(const struct pause *pause, bool ended_marking);

/* A thread of the program has worked for the collection since `start`. */
void accounts_note_work(const char *name, uint64_t start);

/* Whether the work from now on is that of a thread of Besom's own, which holds nobody up. */
void accounts_set_aside(bool is_aside);

/* This thread has been kept from the program's work since `start`. */
void accounts_note_stall(uint64_t start);

/* Once the sweep is over. */
void accounts_close(void);

/* At any time. It makes no system call but the first message's. */
void accounts_note_skip(const char *reason);

#endif
