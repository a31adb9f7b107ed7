/* The twin's memory is not all a copy of the program's. Shared memory and files go on changing, and
 * MADV_DONTFORK and MADV_WIPEONFORK leave pages out. The pause reads all of that instead: where it
 * lies in the heap, as roots.
 *
 * Only a walk over every page shows that advice, so the twin looks for it. If it finds some that
 * the pause did not know of, it says so and gives up, and the next pause knows. */
#ifndef BESOM_TWIN_INHERITANCE_H
#define BESOM_TWIN_INHERITANCE_H

#include "twin/verdict.h"

/* In the pause. */
void inheritance_mark_the_rest(struct marker *marker);

/* In the twin: puts blank pages in place of mapped files, whose locks it would otherwise hold. */
bool inheritance_give_up_files(void);

/* In the twin: does the same for pages that were left out, and lists them. TWIN_APART if marking
 * can go ahead. */
enum twin_stage inheritance_check(struct verdict *verdict);

/* In the program, from a twin that got that far. */
void inheritance_learn(const struct verdict *verdict);

#endif
