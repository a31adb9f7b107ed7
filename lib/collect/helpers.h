/* Marker threads. They exist only while a collection has work for them. */
#ifndef BESOM_COLLECT_HELPERS_H
#define BESOM_COLLECT_HELPERS_H

#include "base/compiler.h"

/* How many threads may mark, the collecting one included. */
unsigned helpers_marker_count(void);

/* Sees that up to that many run. Outside a pause, with all signals blocked. */
void helpers_start(unsigned count);
bool helpers_are_running(void);

/* They leave once they have nothing in hand. */
void helpers_dismiss(void);

/* The same, and waits until they are gone. Their work goes back to the pool. */
void helpers_stop(void);

#endif
