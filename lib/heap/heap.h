/* The heap's layout, and the state that all its parts share.
 *
 * Small blocks live in 64 KiB spans, each of one size class and kind. Large blocks are runs of
 * pages in an area of their own, which never uses huge pages because they may be sparse. Blocks
 * have no headers: each has one state byte in a side table. Bytes rather than bits let markers,
 * the sweep and free work on neighbouring blocks with no atomic instruction.
 *
 * A state byte publishes nothing, so its loads and stores are relaxed. Three fences order it
 * against other memory: heap_publish_blocks, marker_publish_marks and the one in a harvest of
 * cards. Outside concurrent marking, locks and the pause do. tests/ordering has a model of each. */
#ifndef BESOM_HEAP_HEAP_H
#define BESOM_HEAP_HEAP_H

#include "heap/shape.h"

#include <besom.h>

enum { KIND_COUNT = BESOM_DATA + 1 };

/* An int stored over the low half of a stale pointer points just above a 4 GiB boundary, so a
 * growing area skips the addresses there. */
#define BOUNDARY_BYTES (4 * GIB)
#define AVOIDED_BYTES (16 * MIB)

/* No block, and no alignment, is this large. */
#define BLOCK_BYTES_LIMIT (500 * GIB)

enum block_state {
    STATE_FREE = 0,
    /* Handed to a thread since the last collection, whether or not the thread has used it yet. */
    STATE_YOUNG = 1,
    /* One of these two is heap.marked, which also means old. A full collection swaps them, which
     * unmarks everything at once. */
    STATE_EVEN = 2,
    STATE_ODD = 4,
    /* A pause found it unused in a thread's run or cache. The sweep makes it young again. */
    STATE_HELD = 8,
    /* Freed, but not to be reused before the next sweep. */
    STATE_QUARANTINED = 16,
    /* An audit found it unreachable. Never marked and never swept. */
    STATE_CONDEMNED = 32,
    /* Unmarked, but some word may point one past its end. See mark/doubts.h. */
    STATE_DOUBTED = 64,

    STATES_COLLECTABLE = STATE_YOUNG | STATE_EVEN | STATE_ODD | STATE_DOUBTED,
    STATES_ALLOCATED = STATES_COLLECTABLE | STATE_CONDEMNED,
};

/* Flags of a span or a large block. With any of them set, free takes its slow path. */
enum block_flags {
    FLAG_ANNOTATED = 1,   /* a block may have a pin, weak reference or finalizer */
    FLAG_GUARDED = 2,     /* the program may have made some pages unreadable */
    FLAG_MOVED = 4,       /* its pages came from elsewhere, and are mappings of their own */
    FLAG_HOLDS_LINKS = 8, /* a disappearing link may lie in a block */
    FLAG_WATCHED = 16,    /* or watch one */
};

static inline uint8_t scan_method_of(unsigned kind)
{
    return kind == BESOM_PLAIN ? SCAN_BYTES : kind == BESOM_TRACKED ? SCAN_WORDS : SCAN_NOTHING;
}

struct heap {
    /* Set by heap_init. Each area's first address is never a block, so these keep none alive. */
    uintptr_t small_start, large_start;
    struct span *spans;
    uint8_t *summaries;
    struct free_check *free_checks;
    uint32_t *page_owners;
    struct large *large_records;

    /* Bytes from each area's start that the side tables cover. They only grow. */
    size_t small_extent; /* guarded by the span pool's lock */
    size_t large_extent; /* guarded by the large blocks' lock */

    /* Changed only with the whole heap locked. */
    uint8_t marked; /* STATE_EVEN or STATE_ODD */
    bool marking;   /* concurrently, so spans keep their class; follows collection.phase */

    atomic_bool any_guarded; /* some block has had FLAG_GUARDED; only ever set */
    /* The pages that the flag was set for lie between these. They only move apart. */
    _Atomic size_t first_guarded_page, end_guarded_page;

    /* Policy, set from above. */
    bool prefer_roomy;   /* between young collections, leave nearly full spans alone */
    bool keeps_pages;    /* the program would rather not fault them in again */
    bool clear_recycled; /* zero large blocks for malloc too, since they may hold stale pointers */
    void (*on_free)(struct range memory); /* just before it is freed to where any thread takes it */
    void (*on_new_pages)(struct range pages); /* once they are a mapping of their own */
    void (*on_reclaim)(struct range block, uint8_t state); /* for each block that is swept away */

    /* Counters in bytes, each exact by itself. */
    _Alignas(64) _Atomic size_t in_use; /* slots that are not free, unswept garbage included */
    _Atomic size_t pressure; /* the part of that which only stands for something outside the heap */
    _Atomic size_t reclaimed; /* by sweeps, ever */
    _Atomic size_t swept;     /* the same with quarantined blocks */
    _Atomic size_t occupied;  /* spans and large blocks that are in use */
    _Atomic size_t hollow;    /* pages of those spans that were returned to the OS */
    _Atomic size_t idle;      /* free spans and pages not yet returned to the OS */
};

extern struct heap heap __attribute__((visibility("hidden")));

void heap_init(void);

/* Counts as that much garbage until a marking ends, which calls the second. */
void heap_add_pressure(size_t bytes);
void heap_relieve_pressure(void);

/* Returns about that many idle bytes to the OS, and says how many it did. */
size_t heap_release(size_t bytes);

/* With a lock of the heap's held: returns free pages to the OS. Where addresses count, it gives
 * those back too, for all the free and released pages `around` them, if that is worth a hole. */
void heap_release_pages(struct range pages, struct range around);
size_t heap_hole_bytes_least(void);

/* Makes released pages usable. False if there is no room. */
bool heap_reacquire_pages(struct range pages);

/* Comes between making blocks young and handing them out. Giving up a lock does not hold back later
 * stores, so the program's store of a pointer could otherwise be seen first. A marker would harvest
 * that page, find the slot free or its span unused, and never look again. */
static inline void heap_publish_blocks(void)
{
    atomic_thread_fence(memory_order_release);
}

/* What the heap has of the OS. Any thread may ask. */
static inline size_t heap_resident_bytes(void)
{
    return size_excess(heap.occupied, heap.hollow) + heap.idle;
}

static inline struct range heap_small_area(void)
{
    return (struct range){ heap.small_start, heap.small_start + __atomic_load_n(&heap.small_extent,
                                                                                __ATOMIC_ACQUIRE) };
}

static inline struct range heap_large_area(void)
{
    return (struct range){ heap.large_start, heap.large_start + __atomic_load_n(&heap.large_extent,
                                                                                __ATOMIC_ACQUIRE) };
}

#endif
