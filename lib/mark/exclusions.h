/* Root memory that the program has declared to hold no pointer to a guest (see heap/shape.h). It
 * still keeps every other block. Markers read the table at any time, so it only grows: an entry is
 * complete before it is counted, and one that a marker overlooks merely keeps more. */
#ifndef BESOM_MARK_EXCLUSIONS_H
#define BESOM_MARK_EXCLUSIONS_H

#include "base/compiler.h"

/* With LOCK_ANNOTATIONS. It covers the whole words that the range touches. False if the table is
 * full. */
bool exclusions_add(struct range range);

/* The same, with no marking under way. The next one must be full. */
void exclusions_clear(void);

/* The lowest excluded part of the range; or an empty one at its end. */
struct range exclusions_first_in(struct range range);

#endif
