/* The file that the `trace` option names, in the Trace Event format. Each call does nothing without
 * that option. The caller holds the collector's lock, and no pause is under way. */
#ifndef BESOM_REPORT_TRACE_H
#define BESOM_REPORT_TRACE_H

#include "base/compiler.h"

void trace_open(void);

/* Writes out the events logged so far, so that the file is usable if the process is killed. */
void trace_flush(void);

void trace_heap_size(void);
void trace_swept(size_t reclaimed_bytes);
void trace_close(void);

/* A child of fork writes a trace of its own, once it has something to say, if its path differs. */
void trace_reset_after_fork(void);

#endif
