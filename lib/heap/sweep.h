/* The lazy sweep. A pause only flags what needs sweeping. A span is swept when it is next used, or
 * when the runtime gets to it; all of it must be done before marking starts again. */
#ifndef BESOM_HEAP_SWEEP_H
#define BESOM_HEAP_SWEEP_H

#include "base/compiler.h"

/* With the whole heap locked. */
void sweep_start(bool young_only);

/* Sweeps up to that many spans and large blocks. True once none is left. One caller at a time. */
bool sweep_some(size_t most);

#endif
