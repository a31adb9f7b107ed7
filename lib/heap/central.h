/* The spans of each size class, shared by all threads. Slots leave and return in batches. */
#ifndef BESOM_HEAP_CENTRAL_H
#define BESOM_HEAP_CENTRAL_H

#include "heap/free_cache.h"
#include "heap/span.h"

enum { CLAIM_RUNS_MOST = 28 };

/* Free runs of one span, handed to one thread. */
struct claim {
    uint32_t span;      /* its number */
    uint16_t zero_from; /* slots from here on are zero already */
    uint8_t next;       /* runs from here up to `count` are still unused */
    uint8_t count;
    bool descends; /* each is to be used from the top down */
    struct slot_run runs[CLAIM_RUNS_MOST];
};

/* Fills a used-up claim with up to `most` slots, and counts them: 0 if there is no memory. */
size_t central_claim(unsigned size_class, size_t most, struct claim *claim);

/* One slot, not zeroed, or NULL. */
void *central_take_one(unsigned size_class);

/* Frees the oldest `wanted` of the cache's blocks, and closes the gap, as one step for a pause.
 * Both return a block that turned out not to be allocated, or NULL. */
void *central_free(struct free_cache *cache, size_t wanted);
void *central_free_one(void *block);

/* Frees unused slots that a thread had claimed. */
void central_free_run(struct range slots);

/* Frees one block, but keeps its slot from reuse until the next sweep. */
void central_quarantine(uintptr_t block);

/* Returns about that many bytes of free pages inside spans to the OS, and says how many it did. It
 * looks at a number of spans in proportion, going on from where it last stopped. */
size_t central_release_free_pages(size_t bytes);

/* Locks the class of the span, swept, or returns NULL if that span is not in use. */
struct span *central_lock_span(size_t number);

/* The span may be gone afterwards, if it was empty. */
void central_unlock_span(struct span *span);

void central_init(void);

#endif
