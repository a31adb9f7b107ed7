/* The file that the `trace` option names, in the Trace Event format. The caller
 * holds the collector's lock, and no pause is under way. */
#ifndef BESOM_REPORT_TRACE_H
#define BESOM_REPORT_TRACE_H

#include "base/compiler.h"

void trace_open(void);
void trace_close(void);

/* A child of fork writes a trace of its own, once it has something to say, if its path differs. */
void trace_reset_after_fork(void);

#endif
