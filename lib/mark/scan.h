/* The inner loops of marking: from memory to newly marked blocks on a marker's stack. */
#ifndef BESOM_MARK_SCAN_H
#define BESOM_MARK_SCAN_H

#include "mark/marker.h"

/* Scans readable memory of any size, as WORK_PLAIN, WORK_TRACKED or WORK_ROOT. A copy's words stand
 * for those from `origin` on. */
void scan_memory(struct marker *marker, struct range memory, uintptr_t origin, enum work_type type);

/* Follows that many words of marker->found. */
void scan_mark_found(struct marker *marker, size_t count);

enum { BATCH_ITEMS = 256 };

/* Scans the short items at the top of the marker's stack together: no more than `most_items`, which
 * it must hold, or BATCH_ITEMS. False if there is none. */
bool scan_batch(struct marker *marker, size_t most_items);

#endif
