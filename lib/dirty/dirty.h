/* What the program has written. A harvest lists it and starts afresh. There are two sources, and
 * each may report too much, but never too little.
 *
 * Cards, for tracked blocks: the write barrier dirties one byte for each 512 of address space. The
 * table wraps around, so the barrier needs no test, and addresses 8 GiB apart share a card.
 *
 * Pages, for plain blocks and roots: a harvest lists those that are not write-protected and
 * protects them in the same step. The kernel lifts that at the next write, unseen by the program.
 * So a page counts as written unless it is known not to be, and losing the tracking loses no write.
 */
#ifndef BESOM_DIRTY_DIRTY_H
#define BESOM_DIRTY_DIRTY_H

#include "base/compiler.h"

#define CARD_SHIFT 9
#define CARD_BYTES ((size_t)1 << CARD_SHIFT)

/* Must succeed before a tracked block exists. Until then the barrier writes to a dummy. */
bool dirty_install_cards(void);
bool dirty_has_cards(void);

void dirty_note_stores(struct range range);

/* Cleans the cards of a page-aligned range, and visits all the heap's memory under those that were
 * dirty, never across a span's edge. A store that it misses leaves its card dirty. */
void dirty_harvest_cards(struct range range, range_visitor *visit, void *context);

/* Whether tracking works now; it opens what it needs, so call it in a pause. */
bool dirty_start_tracking(void);

bool dirty_is_tracking(void);

/* Why pages will never be tracked, or NULL if nothing is known against it. The first finds out what
 * the kernel allows, and has a low descriptor open for a moment. */
void dirty_try_tracking(void);
const char *dirty_tracking_obstacle(void);

/* Forgets descriptors that the program has closed. Call it before tracking outside a pause. */
void dirty_check_tracking(void);

/* For good: lets go of every watched mapping. Any thread may call it, in a signal handler too. */
void dirty_stop_tracking(const char *reason);

/* The same, because the program has a userfaultfd of its own, and a mapping can have only one. From
 * then on, reading a page may mean waiting for the program to serve it. */
void dirty_yield_tracking(void);
bool dirty_has_rival(void);

/* In a pause: sees that Besom itself watches all of some anonymous mappings. Those that are new to
 * it have every page written. The kernel merges two mappings only if both or neither are watched,
 * and never once both have been written apart, so neighbours must be watched together. */
bool dirty_watch(struct range mappings);

/* Whether it has any mapping that is not watched. */
bool dirty_any_is_unwatched(struct range range);

/* Watches a new anonymous mapping if a neighbour is watched. Async-signal-safe, as is the next. */
void dirty_watch_with_neighbours(struct range mapping);

/* False if it was not watched. */
bool dirty_unwatch(struct range mappings);

enum harvest {
    HARVEST_DENSE,   /* the fastest; untouched pages count as written, once */
    HARVEST_SPARSE,  /* skips untouched pages */
    HARVEST_WATCHED, /* the same, and passes over mappings that are not watched */
};

/* False if some of the range is not watched; then all of it must be taken as written. */
bool dirty_harvest_pages(struct range pages, enum harvest harvest, range_visitor *visit,
                         void *context);

/* Makes the pages count as written again, which also spares the program a fault on each. */
void dirty_unprotect(struct range pages);

/* In a pause: starts tracking, and watches the whole heap. False if it cannot. */
bool dirty_watch_heap(void);

/* Visits the pages of the heap that have been written, or all of them if that cannot be known. */
void dirty_harvest_heap(struct range pages, range_visitor *visit, void *context);

/* The rest only save time: one call lifts the protection for less than a fault on each page. */

/* A harvest is about to protect the heap. */
void dirty_expect_harvest(void);

/* No harvest will come soon. Each later call of dirty_expect_writes lifts a piece. */
void dirty_expect_no_harvest(void);

/* A fork has protected every page. */
void dirty_note_fork(void);

/* A thread is about to allocate all over a span of plain blocks. Any thread may call this. */
void dirty_expect_writes(size_t span_number);

#endif
