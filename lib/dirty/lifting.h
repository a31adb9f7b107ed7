/* Lifting the heap's write protection ahead of the program, since one call costs much less than a
 * fault on each page. This is only ever a matter of speed: an unprotected page counts as written.
 */
#ifndef BESOM_DIRTY_LIFTING_H
#define BESOM_DIRTY_LIFTING_H

#include <stddef.h>

/* A harvest is about to protect the heap. */
void protection_note_harvest(void);

/* No harvest will come soon. Each later call of protection_expect_writes lifts a piece. */
void protection_lift(void);

/* A thread is about to allocate all over a span of plain blocks. Any thread may call this. */
void protection_expect_writes(size_t span_number);

#endif
