/* The record of one annotated block, for the files that implement annotations. The caller holds
 * LOCK_ANNOTATIONS. */
#ifndef BESOM_WEAK_ANNOTATION_RECORD_H
#define BESOM_WEAK_ANNOTATION_RECORD_H

#include "base/list.h"
#include "heap/block.h"
#include "weak/annotations.h"

struct annotation {
    uintptr_t block;
    size_t pins;
    struct finalizer finalizer; /* to run once the block is unreachable */
    struct finalizer due;       /* waiting to be run */
    struct link link;           /* in one of the lists below */
    struct link weaks;          /* the weak references to this block */
    struct link weak_link;      /* if this block is a weak reference: its place in that list */
};

extern struct annotation_lists {
    /* Those changed since the last collection. The rest speak only of old blocks, so a young
     * collection passes over them. */
    struct link recent, settled;
    struct link due;
} annotations;

static inline struct annotation *annotation_at(struct link *link)
{
    return LIST_ENTRY(link, struct annotation, link);
}

static inline void annotation_move_to(struct annotation *annotation, struct link *list)
{
    list_remove(&annotation->link);
    list_push(list, &annotation->link);
}

/* The state of the slot that holds the address; STATE_FREE if there is none. */
static ALWAYS_INLINE uint8_t state_at(uintptr_t address)
{
    if (range_contains(heap_small_area(), address)) {
        const struct span *span = &heap.spans[span_number_at(address)];
        return span_summary(span_number_at(address))
                   ? LOAD_RELAXED(span->states[span_slot_at(span, address)])
                   : STATE_FREE;
    }
    const struct large *block =
        range_contains(heap_large_area(), address) ? large_at(address) : NULL;
    return block ? LOAD_RELAXED(block->state) : STATE_FREE;
}

/* Gives those flags to the block that holds the address, if there is one. FLAG_ANNOTATED makes free
 * call annotations_forget. */
void annotations_flag_block(uintptr_t address, uint8_t flags);

/* A link or a finalizer brings the next collection nearer, so that dead ones do not pile up. A dead
 * finalizer weighs more: it takes a second entry, and keeps its block for another collection. */
enum { LINK_PRESSURE_BYTES = 96, FINALIZER_PRESSURE_BYTES = 288 };
void annotations_count_registration(size_t bytes);

/* Finds or creates it, and has the next collection look at it. NULL if there is no memory. */
struct annotation *annotation_open(uintptr_t block);

/* Destroys it if it no longer says anything. */
void annotation_close(struct annotation *annotation);

void annotation_destroy(struct annotation *annotation);
void annotation_clear_weaks(struct annotation *annotation);
void annotations_dirty_open_writes(void);

#endif
