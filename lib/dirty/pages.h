/* Learning from the kernel which pages the program has written, with no help from the program.
 *
 * A harvest lists the pages that are not write-protected and protects them in the same step. The
 * kernel lifts the protection at the next write, unseen by the program. So a page counts as written
 * unless it is known not to be, and losing the tracking loses no write. */
#ifndef BESOM_DIRTY_PAGES_H
#define BESOM_DIRTY_PAGES_H

#include "base/compiler.h"

/* Whether tracking works now; it opens what it needs, so call it in a pause. */
bool page_tracking_open(void);

bool page_tracking_is_open(void);

/* Forgets descriptors that the program has closed. Call it before tracking outside a pause. */
void page_tracking_check(void);

/* For good: lets go of every watched mapping. Any thread may call it, in a signal handler too. */
void page_tracking_stop(void);

/* The same, because the program has a userfaultfd of its own, and a mapping can have only one. From
 * then on, reading a page may mean waiting for the program to serve it. */
void page_tracking_yield(void);
bool page_tracking_has_rival(void);

/* In the child of a fork, whose descriptors still speak of the parent. */
void page_tracking_reset_after_fork(void);

/* In a pause: sees that Besom itself watches all of some anonymous mappings. Those that are new to
 * it have every page written. The kernel merges two mappings only if both or neither are watched,
 * and never once both have been written apart, so neighbours must be watched together. */
bool page_tracking_watch(struct range mappings);

/* Whether it has any mapping that is not watched, or any that is. */
bool page_tracking_lacks_any(struct range range);
bool page_tracking_has_any(struct range range);

/* Watches a new anonymous mapping if a neighbour is watched. Async-signal-safe, as is the next. */
void page_tracking_extend(struct range mapping);

/* False if it was not watched. */
bool page_tracking_unwatch(struct range mappings);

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
