/* The thread that carries out what `besom control` asks for. The listener cannot: a collection uses
 * descriptors in the program's table, and the listener has a table of its own. */
#ifndef BESOM_REPORT_DEPUTY_H
#define BESOM_REPORT_DEPUTY_H

#include "base/compiler.h"

/* With LOCK_LISTENER_CONTROL, on one of the program's threads. Orders outlast a stop. */
void deputy_start(void);
void deputy_stop(void);
bool deputy_is_running(void);

/* The rest are for the listener. Each order returns its number, and they count from 1. */
uint32_t deputy_order_collection(void);
uint32_t deputy_order_limit(size_t bytes);
uint32_t deputy_order_growth(unsigned percent);
uint32_t deputy_order_reclaim(bool reclaims);

struct deputy_progress {
    uint32_t ordered;    /* the last order */
    uint32_t applied;    /* every setting up to this order is in effect */
    uint32_t collected;  /* and every collection up to this one is over */
    const char *failure; /* why the last of those was not made, or NULL */
};

struct deputy_progress deputy_progress(void);

#endif
