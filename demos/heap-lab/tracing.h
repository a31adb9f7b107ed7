/* Besom's own collections, watched from inside. */
#ifndef HEAP_LAB_TRACING_H
#define HEAP_LAB_TRACING_H

#include <stdbool.h>

/* From here on Besom collects only when the lab says so. */
void tracing_init(void);

/* Collects, and records each step that the collector takes. */
void tracing_collect(bool young_only);

/* Makes every block old, in the one way there is: they survive a collection. It is not recorded,
 * and there must be no root yet. */
void tracing_age_all(void);

#endif
