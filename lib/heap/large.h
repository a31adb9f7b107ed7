/* Large blocks: each is a run of whole pages with a record of its own. */
#ifndef BESOM_HEAP_LARGE_H
#define BESOM_HEAP_LARGE_H

#include "arch/processor.h"
#include "base/list.h"
#include "heap/heap.h"
#include "os/lock.h"

/* heap.page_owners holds a record's number for each page, with this bit if it may not be zero. The
 * number is right for every page of a block, and for the first and last of a free run. */
#define PAGE_DIRTY ((uint32_t)1 << 31)

/* A block, or a free run if its state is STATE_FREE. */
struct large {
    uintptr_t start;
    size_t size;
    size_t requested;       /* of a block: the size last asked for; markers read it */
    struct link link;       /* a block's place among its kind and age; a free run's in its bin */
    struct link dirty_link; /* a free run's place among those with dirty pages */
    size_t dirty_pages;     /* of a free run */
    struct link gain_link;  /* a block's place among those that have gained pages */
    uintptr_t gained_from;  /* the first of those pages, or 0 if it is not among them */
    uint8_t state;          /* enum block_state; markers write it too */
    uint8_t kind;
    uint8_t flags;  /* enum block_flags */
    uint16_t shape; /* its number, or 0 */
};

enum age { AGE_YOUNG, AGE_OLD, AGE_UNSWEPT, AGE_COUNT };

static inline struct range large_range(const struct large *block)
{
    return (struct range){ block->start, block->start + block->size };
}

static inline uint8_t large_scan_method(const struct large *block)
{
    unsigned shape = LOAD_RELAXED(block->shape);
    return shape ? (uint8_t)shapes[shape]->scan : scan_method_of(LOAD_RELAXED(block->kind));
}

static inline size_t large_page_at(uintptr_t address)
{
    return (address - heap.large_start) >> PAGE_SHIFT;
}

/* The block that holds an address of the large area, or NULL. Without the lock the answer is firm
 * only for a block that cannot be freed meanwhile. */
static inline struct large *large_at(uintptr_t address)
{
    uint32_t owner = LOAD_RELAXED(heap.page_owners[large_page_at(address)]) & ~PAGE_DIRTY;
    struct large *block = &heap.large_records[owner];
    bool holds = address - LOAD_RELAXED(block->start) < LOAD_RELAXED(block->size);
    return holds && LOAD_RELAXED(block->state) != STATE_FREE ? block : NULL;
}

/* Every large block has its spare byte. */
static inline size_t large_run_size(size_t request)
{
    return align_up(request + 1, PAGE_BYTES);
}

void large_init(void);

/* The family is an enum family, or a kind. The sizes are requests. NULL, or false, if there is no
 * room. */
void *large_allocate(unsigned family, size_t size, size_t alignment, bool zeroed);
bool large_resize(struct large *block, size_t size);

/* Gives `to` the first `size` bytes of `from`, a whole number of pages, which `from` loses. */
void large_move_pages(struct large *to, struct large *from, size_t size);

void large_free(struct large *block);
void large_quarantine(struct large *block);

/* With the lock held: visits up to `most` blocks of one kind and age. */
typedef void large_visitor(struct large *block, void *context);
void large_visit(enum besom_kind kind, enum age age, size_t most, large_visitor *visit,
                 void *context);
void large_visit_all(large_visitor *visit, void *context);

/* With the lock held: visits, once, the pages that blocks have gained since they may have been
 * marked. No card or written page need show what those hold. */
void large_take_gains(void (*visit)(enum besom_kind kind, struct range pages, void *context),
                      void *context);

/* With the lock held: the young blocks, or all of them, now wait for the sweep. */
void large_start_sweep(bool young_only);

/* Sweeps up to that many blocks. True once none is left. */
bool large_sweep(size_t most);

#endif
