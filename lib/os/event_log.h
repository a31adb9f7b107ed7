/* Timed events, gathered from any thread, in pauses too, until the trace writer takes them. */
#ifndef BESOM_OS_EVENT_LOG_H
#define BESOM_OS_EVENT_LOG_H

#include "base/compiler.h"

struct event {
    const char *category, *name;
    uint64_t start, end;
    long thread;
};

/* Logs an event from `start` until now, if a trace is wanted, and returns the time now. */
uint64_t event_log(const char *category, const char *name, uint64_t start);

/* Moves up to that many of the oldest events out, and counts them. */
size_t event_log_take(struct event *events, size_t most);

#endif
