/* Any block, small or large, for the code that need not be the fastest. */
#ifndef BESOM_HEAP_BLOCK_H
#define BESOM_HEAP_BLOCK_H

#include "heap/large.h"
#include "heap/span.h"

struct block {
    struct range range; /* the whole slot */
    uint8_t *state;
    enum besom_kind kind;
    uint8_t flags;             /* enum block_flags */
    struct large *large;       /* NULL for a small one */
    const struct shape *shape; /* or NULL */
};

/* How many of its bytes the program may use. */
static inline size_t block_capacity(const struct block *block)
{
    return block->large
               ? range_size(block->range) - 1
               : size_class_usable_bytes(heap.spans[span_number_at(block->range.start)].size_class);
}

/* Whether a pointer with this address also keeps the block that holds the byte before it. */
static inline bool block_may_end_at(uintptr_t address)
{
    return range_contains(heap_small_area(), address) && address % SPAN_BYTES &&
           span_summary(span_number_at(address)) & SUMMARY_TIGHT;
}

static inline uint8_t block_scan_method(const struct block *block)
{
    return block->shape ? (uint8_t)block->shape->scan : scan_method_of(block->kind);
}

static inline bool block_is_guest(const struct block *block)
{
    return block->shape && block->shape->is_guest;
}

typedef void block_visitor(const struct block *block, void *context);

/* The slot that holds the address, whatever its state. It takes no lock, so the answer is firm only
 * in a pause or for a block that cannot be freed meanwhile. */
bool block_find(uintptr_t address, struct block *block);

/* The same for any address at any time, and only for a block that is allocated. `state` gets a copy
 * of its state. A slot that another thread has claimed but not used counts as allocated. */
bool block_find_allocated(uintptr_t address, struct block *block, uint8_t *state);

/* Flags each block that the range touches. It takes no lock, so it may also flag one that replaces
 * a block freed meanwhile. */
void blocks_add_flags(struct range range, uint8_t flags);

/* The same with FLAG_GUARDED, for pages that may stop being ordinary memory. */
void blocks_note_guard(struct range pages);

/* In a pause: visits each block whose state is one of `states`. */
void blocks_visit(uint8_t states, block_visitor *visit, void *context);

#endif
