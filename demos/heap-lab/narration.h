/* What the lab prints. */
#ifndef HEAP_LAB_NARRATION_H
#define HEAP_LAB_NARRATION_H

#include "recording.h"

/* A line for each step. */
void narrate_steps(struct steps steps);

/* A table of the blocks as they are now. */
void narrate_heap(void);

#endif
