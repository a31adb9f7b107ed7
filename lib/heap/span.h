/* A span: 64 KiB of slots of one size class and kind. Its class's lock guards all of it. */
#ifndef BESOM_HEAP_SPAN_H
#define BESOM_HEAP_SPAN_H

#include "heap/heap.h"
#include "heap/size_class.h"

#define SPAN_SHIFT 16
#define SPAN_BYTES ((size_t)1 << SPAN_SHIFT)

struct span {
    /* One for each slot, then free ones: the bytes left over at the span's end map to those. */
    uint8_t *states;
    uint32_t reciprocal; /* 2^32 / slot_size, rounded up */
    uint16_t slot_size;
    uint8_t scan; /* enum scan_method */
    uint8_t size_class;
    uint16_t capacity;    /* slots, as are the next three */
    uint16_t free_count;  /* may be too high while marking is concurrent; the sweep recounts */
    uint16_t search_from; /* no free slot lies below */
    uint16_t zero_from;   /* slots from here on have never been handed out, and are zero */
    uint16_t last_claim_end : 13; /* of the slots last handed out, if they were one run; or 0 */
    uint16_t descends : 1;        /* those were used from the top down */
    uint16_t kind : 2;            /* it never changes, so it is read without the lock */
    uint16_t shape;               /* its number, or 0 */
    uint8_t flags;                /* enum block_flags */
    uint8_t shelf;                /* which of its class's lists it is on; 0 for none */
    uint16_t released_pages;      /* one bit each, since slots were last taken */
    uint32_t next, previous;      /* span numbers on that list; 0 for none */
};

/* One byte for each span, so that a pass over all of them is quick. 0 for a span not in use. */
enum span_summary {
    SUMMARY_PLAIN = 1 << BESOM_PLAIN,
    SUMMARY_TRACKED = 1 << BESOM_TRACKED,
    SUMMARY_DATA = 1 << BESOM_DATA,
    SUMMARY_IN_USE = SUMMARY_PLAIN | SUMMARY_TRACKED | SUMMARY_DATA,
    SUMMARY_YOUNG = 8, /* may hold young blocks */
    SUMMARY_OLD = 16,  /* held marked blocks at its last sweep */
    SUMMARY_UNSWEPT = 32,
    SUMMARY_CLAIMED = 64, /* slots have been handed out since its last sweep */
    SUMMARY_TIGHT = 128,  /* its class is, and its last slot ends short of the next span */
};

/* All that free's fast path needs to know of a span. A zero reciprocal turns that path off. */
struct free_check {
    uint32_t reciprocal;
    uint32_t size_class;
};

/* Slots from `first` up to `end`, in one span. */
struct slot_run {
    uint16_t first, end;
};

static inline size_t span_count(void)
{
    return range_size(heap_small_area()) >> SPAN_SHIFT;
}

static inline size_t span_number_at(uintptr_t address)
{
    return (address - heap.small_start) >> SPAN_SHIFT;
}

static inline size_t span_number(const struct span *span)
{
    return (size_t)(span - heap.spans);
}

static inline uintptr_t span_start(const struct span *span)
{
    return heap.small_start + (span_number(span) << SPAN_SHIFT);
}

static inline size_t span_slot_at(const struct span *span, uintptr_t address)
{
    return (address & (SPAN_BYTES - 1)) * span->reciprocal >> 32;
}

static inline struct range span_slot_range(const struct span *span, size_t slot)
{
    uintptr_t start = span_start(span) + slot * span->slot_size;
    return (struct range){ start, start + span->slot_size };
}

/* The acquire pairs with span_set_summary: a span is complete before it shows as in use. */
static inline uint8_t span_summary(size_t number)
{
    return __atomic_load_n(&heap.summaries[number], __ATOMIC_ACQUIRE);
}

static inline void span_set_summary(size_t number, unsigned summary)
{
    __atomic_store_n(&heap.summaries[number], (uint8_t)summary, __ATOMIC_RELEASE);
}

/* An empty span, or NULL if there is no memory. */
struct span *span_create(unsigned size_class);
void span_destroy(struct span *span);

/* Makes the lowest free slots young, up to `most` of them in up to `most_runs` runs, and counts the
 * runs. */
size_t span_take_runs(struct span *span, size_t most, struct slot_run *runs, size_t most_runs);

/* Needs no lock. */
void span_add_flags(struct span *span, uint8_t flags);

/* Returns to the OS the pages that hold only free slots, and counts their bytes. */
size_t span_release_free_pages(struct span *span);

/* Marks each slot that is in one of those states, unless it has a bit in `dead`, which may be NULL:
 * then it gets the other sense. No marker may be at work. */
void span_mark_all_but(struct span *span, uint8_t states, const uint16_t *dead);

/* Frees each slot that is neither marked nor held. */
void span_sweep(struct span *span);

#endif
