/* Learning from the kernel which pages the program has written, with no help from the program.
 *
 * A harvest lists the pages that are not write-protected and protects them in the same step. The
 * kernel lifts the protection at the next write, unseen by the program. So a page counts as written
 * unless it is known not to be, and losing the tracking loses no write. */
#ifndef BESOM_OS_PAGE_TRACKING_H
#define BESOM_OS_PAGE_TRACKING_H

#include "base/compiler.h"

/* Whether tracking works now; it opens what it needs, so call it in a pause. */
bool page_tracking_open(void);

bool page_tracking_is_open(void);

/* Forgets descriptors that the program has closed. Call it before tracking outside a pause. */
void page_tracking_check(void);

/* For good: the kernel may write to memory without the page tables showing it. */
void page_tracking_forbid(void);

/* Lets go of every watched mapping, so that the program can watch them itself. */
void page_tracking_close(void);

/* In the child of a fork, whose descriptors still speak of the parent. */
void page_tracking_reset_after_fork(void);

/* Starts tracking whole anonymous mappings, with every page written. */
bool page_tracking_watch(struct range mappings);
bool page_tracking_is_watched(struct range mappings);

enum harvest {
    HARVEST_DENSE,   /* the fastest; untouched pages count as written, once */
    HARVEST_SPARSE,  /* skips untouched pages */
    HARVEST_WATCHED, /* the same, and passes over mappings that are not watched */
};

/* False if some of the range is not watched; then all of it must be taken as written. */
bool page_tracking_harvest(struct range pages, enum harvest harvest, range_visitor *visit,
                           void *context);

/* Makes the pages count as written again, which also spares the program a fault on each. */
void page_tracking_unprotect(struct range pages);

#endif
