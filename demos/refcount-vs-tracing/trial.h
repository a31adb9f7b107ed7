/* One workload under one strategy, measured. */
#ifndef DEMO_TRIAL_H
#define DEMO_TRIAL_H

#include "object.h"

#include <jansson.h>

/* Returns the figures that docs/refcounting.md lists, and "memory": pairs of microseconds and
 * resident bytes. It needs a fresh process, so that no trial inherits another's heap. */
json_t *trial_run(long (*workload)(void), enum strategy chosen);

#endif
