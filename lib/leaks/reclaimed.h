/* Totals, by site, of the leaks that collections have reclaimed. The caller of each holds the
 * collector's lock. */
#ifndef BESOM_LEAKS_RECLAIMED_H
#define BESOM_LEAKS_RECLAIMED_H

#include "base/snapshot_format.h"

/* In the pause that ends marking: counts the unmarked blocks, and takes their labels off. */
void reclaimed_count(void);

void reclaimed_visit(void (*visit)(const struct snapshot_reclaimed *total, void *context),
                     void *context);

#endif
