/* The seam through which leak recording, the audit and Valgrind follow each block. With an observer
 * the fast paths are closed, and the slow ones go by way of it. */
#ifndef BESOM_ALLOC_OBSERVER_H
#define BESOM_ALLOC_OBSERVER_H

#include "base/snapshot_format.h"
#include "heap/block.h"

/* What a call of the program's asks for. */
struct request {
    size_t size, alignment;
    enum family family;
    enum snapshot_allocator allocator; /* the function that it called */
    bool zeroed;
    uint32_t site;   /* the observer's */
    uintptr_t spill; /* see schedule.h */
};

/* The entries, `resize`, `usable_size` and `hold_off` may be NULL. */
struct observer {
    /* The entries. They end in `allocate` below, in reallocate_block and in free_with_care. */
    void *(*enter_allocate)(size_t size, uintptr_t kind_and_allocator, size_t alignment,
                            uintptr_t zeroed, uintptr_t spill);
    void *(*enter_reallocate)(uintptr_t pointer, size_t size, uintptr_t allocator, uintptr_t unused,
                              uintptr_t spill);
    void (*enter_free)(void *pointer, uintptr_t caller);

    /* Gets a block from allocate_block, and labels it. */
    void *(*allocate)(const struct request *request);
    /* True if the block now has the size that is asked for. */
    bool (*resize)(struct block *block, const struct request *request);
    /* The program is freeing it. True if its slot must not be reused before the next sweep. */
    bool (*release)(const struct block *block);
    /* Without it a block is as it would be unobserved, and its contents are not watched. */
    size_t (*usable_size)(const struct block *block);

    /* Before work that takes the heap's locks. True if it has called program_signals_defer. */
    bool (*hold_off)(void);
    bool uses_caches;
};

/* NULL, or set once at start-up. */
extern const struct observer *observer __attribute__((visibility("hidden")));

#endif
