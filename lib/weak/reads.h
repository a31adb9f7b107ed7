/* Reading weak references. That is the one way for a correct program to get hold of a block which
 * was unreachable, so a marking that cannot see what the program does needs a list of the reads. */
#ifndef BESOM_WEAK_READS_H
#define BESOM_WEAK_READS_H

#include "weak/annotations.h"

void *weak_read(const struct besom_weak *weak);

/* In a pause: starts the list. */
void weak_reads_begin(void);

/* In a later one: whether `test` holds of any target that may have been read since. */
bool weak_reads_any(bool (*test)(uintptr_t target));

/* In that pause, or at any time if the marking is dropped. */
void weak_reads_end(void);

#endif
