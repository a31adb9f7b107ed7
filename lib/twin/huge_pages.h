/* A fork copies an entry for each page, and makes the next write to each one fault. So a heap that
 * is forked again and again is kept in huge pages. A write that a twin overlaps splits one. */
#ifndef BESOM_TWIN_HUGE_PAGES_H
#define BESOM_TWIN_HUGE_PAGES_H

#include "base/compiler.h"

/* Once a twin is gone: has a helper thread join the pages again, and the heap grow in huge ones. */
void huge_pages_restore(void);

#endif
