/* Marker threads. They exist only while a collection has work for them. */
#ifndef BESOM_MARK_HELPERS_H
#define BESOM_MARK_HELPERS_H

#include "base/compiler.h"

/* How many threads may mark, the collecting one included. */
unsigned helpers_marker_count(void);

/* Sees that up to that many run. Outside a pause, with all signals blocked. */
void helpers_start(unsigned count);
bool helpers_are_running(void);

/* Has one more thread call `step` until that returns false, unless one still does. It obeys the
 * calls below like the others. */
void helpers_start_chore(bool (*step)(void));

/* They hand back their work, and leave. */
void helpers_dismiss(void);

/* Between these two there are none. They nest, and a signal handler may call them. */
void helpers_suspend(void);
void helpers_resume(void);

#endif
