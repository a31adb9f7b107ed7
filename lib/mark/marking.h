/* One marking, as the collecting thread drives it. The caller holds LOCK_COLLECTOR. */
#ifndef BESOM_MARK_MARKING_H
#define BESOM_MARK_MARKING_H

#include "mark/marker.h"

/* That thread's marker. NULL if there is no memory. */
struct marker *marking_own_marker(void);

/* In a pause. A full marking starts by unmarking everything, which takes a pass over the heap if
 * the last one was left half done. */
void marking_begin(bool young, bool marks_are_mixed);

/* Marks, or waits for other markers, until the deadline or the end of the work. */
void marking_assist(uint64_t deadline);

/* In a pause: marks all that the work leads to. False if that takes longer than the budget. */
bool marking_drain_within(uint64_t budget);
void marking_drain(void);

void marking_drop_work(void);

#endif
