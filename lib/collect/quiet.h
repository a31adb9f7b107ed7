/* When to collect a heap that has stopped growing, of which the pacer would never hear again.
 * LOCK_COLLECTOR guards it. */
#ifndef BESOM_COLLECT_QUIET_H
#define BESOM_COLLECT_QUIET_H

#include "base/compiler.h"
#include "os/clock.h"

/* A smaller heap is left alone. */
#define QUIET_HEAP_LEAST (16 * MIB)
#define QUIET_TRIMMED_LEAST (4 * MIB) /* by malloc_trim */

/* A little under a second, so that a program which wakes once a second is looked at each time. */
#define QUIET_LOOK_EVERY (900 * MILLISECOND)

/* What is known of the process at a moment. */
struct look {
    uint64_t time, processor_time;
    size_t resident, in_use; /* bytes of the heap */
};

/* Whether to tidy up now. Once that is done, the second is told. */
bool quiet_wants_tidying(struct look now);
void quiet_note_tidied(struct look now);

/* Whether malloc_trim should collect; and it has, for that long. */
bool quiet_allows_trim(uint64_t now, size_t in_use);
void quiet_note_trim(uint64_t now, uint64_t duration, size_t in_use_before, size_t in_use);

/* What a child has inherited is its parent's to tidy. */
void quiet_reset_after_fork(size_t resident, size_t in_use);

#endif
