/* What is remembered of each observed block: its site, and the size that was asked for.
 *
 * Labels lie beside the heap, where no overrun reaches them. A block gets its label as the last
 * step of its allocation and loses it as the first of being freed, so the labels say which blocks
 * the program holds wherever its threads are stopped, even inside the allocator.
 *
 * A freed block's site stays in its label until the slot is used again. A second label then has
 * the site of the free, and the slack that the block had. */
#ifndef BESOM_LEAKS_LABELS_H
#define BESOM_LEAKS_LABELS_H

#include "heap/block.h"
#include "leaks/sites.h"

struct label {
    uint32_t site;
    uint32_t slack; /* the slot's size less the block's; 0 only if the slot has no block */
};

/* In place of a slack of 0, which only an audit's blocks can have. */
#define NO_SLACK UINT32_MAX

/* The most slots that a span can have. The labels of its last frees come after so many. */
enum { SPAN_LABEL_COUNT = SPAN_BYTES / GRANULE_BYTES };

extern struct labels {
    /* By span: NULL, or a label for each slot that the span could have. Each is set once. */
    struct label *_Atomic *of_spans;
    _Atomic size_t span_count; /* entries that can be read; publishes `of_spans` */
} labels;

/* Where the label of a small block is kept, or NULL if its span has never had one. */
static ALWAYS_INLINE struct label *label_of_small(uintptr_t block)
{
    size_t number = span_number_at(block);
    struct label *slots = number < labels.span_count ? labels.of_spans[number] : NULL;
    return slots ? &slots[span_slot_at(&heap.spans[number], block)] : NULL;
}

/* The same for any block. */
struct label *label_of(const struct block *block);

/* Makes the place if need be. NULL if there is no memory. */
struct label *label_create(const struct block *block);

static ALWAYS_INLINE void label_set(struct label *label, uint32_t site, size_t slack)
{
    label->site = site;
    compiler_fence();
    label->slack = slack ? (uint32_t)slack : NO_SLACK;
}

void label_remove(const struct block *block);

/* The same for a block of which nothing is to be remembered, but that it was freed. */
static ALWAYS_INLINE void label_forget(struct label *label)
{
    label->slack = 0;
    compiler_fence();
    label->site = SITE_OWN;
}

/* For a block that has a place for its label. */
struct label *label_of_last_free(const struct block *block);

/* Whether the slot has had a block, and has none now. */
bool label_was_freed(const struct block *block);

/* A copy, which is all zero if the block has none. */
struct label label_read(const struct block *block);

static inline size_t labelled_size(const struct block *block, struct label label)
{
    return size_excess(range_size(block->range), label.slack == NO_SLACK ? 0 : label.slack);
}

#endif
