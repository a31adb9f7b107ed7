/* The mark loop. Each marking thread has a marker with a stack of work of its own. */
#ifndef BESOM_MARK_MARKER_H
#define BESOM_MARK_MARKER_H

#include "arch/candidates.h"
#include "heap/heap.h"
#include "mark/work.h"
#include "roots/memory.h"

enum {
    MARKER_STACK_ITEMS = 4096,
    /* Larger memory is scanned in pieces, so that work can be shared and a deadline kept. */
    PIECE_BYTES = 4096,
    /* Each piece reaches this far into the next, for a pointer that straddles the two. */
    OVERLAP_BYTES = 16,
    MARKER_FOUND_MOST = 8192,
    COPY_BYTES = 32768,
    /* A block from this size up may be mostly untouched, so the kernel is asked. */
    SPARSE_BYTES_LEAST = 262144,
};

#define NO_DEADLINE UINT64_MAX

struct marker {
    struct work *top;
    bool busy;                    /* see work_take */
    const atomic_bool *dismissal; /* if not NULL, it hands back its work once this is set */
    struct marker *older;         /* in the list of them all */
    _Atomic uint64_t era;         /* see markers_catch_up; 0 while it reads nothing */
    bool check_now;               /* the last item took long, though it scanned little */
    bool ignores_exclusions;      /* in the roots that it is reading at once */
    /* Bytes since they were last added to `marking`. */
    size_t marked_bytes, scanned_bytes, root_bytes, written_bytes, untouched_bytes;
    size_t steps;
    uint64_t harvest_end, harvest_streak; /* of its page harvests: see make_way_for_the_program */
    struct work stack[MARKER_STACK_ITEMS];
    uintptr_t found[MARKER_FOUND_MOST]; /* pointers on their way to being marked */
    uintptr_t ends[MARKER_FOUND_MOST];  /* those of them that may point one past a block's end */
    _Alignas(16) char copy[COPY_BYTES + OVERLAP_BYTES];
};

/* Sees memory as it is scanned, before what it points to is marked. A copy's words stand for those
 * from `origin` on. */
typedef void scan_observer(struct range memory, uintptr_t origin, bool aligned_only);

/* Sees the marker after each scan, with what the scan has queued on top of its stack. It is how
 * heap-lab follows a collection, and it must neither allocate nor block. */
typedef void scan_witness(const struct marker *marker, struct range scanned, enum work_type type);

/* The marking in progress. All but the atomics is set only while no marker is busy. */
extern struct marking {
    struct candidate_pattern pattern;
    uint8_t unmarked_states; /* a block in one of these is yet to be marked */
    uint8_t wanted_spans;    /* only a span with one of these in its summary can hold one */
    bool defers_doubts;      /* see doubts.h */
    size_t held_bytes;       /* marked only because of doubts */
    scan_observer *observer;
    scan_witness *witness;       /* NULL unless the program is heap-lab */
    atomic_bool failed;          /* some memory could not be read, so the marks prove nothing */
    _Atomic size_t helper_time;  /* nanoseconds that marker threads have worked */
    _Atomic size_t harvest_time; /* nanoseconds spent finding what was written */
    /* Totals in bytes. `written` is tracked pages found so; `untouched` is marked but holds no
     * data. */
    _Alignas(64) _Atomic size_t marked_bytes, scanned_bytes, root_bytes, written_bytes,
        untouched_bytes;
    _Atomic size_t steps; /* batches and single items; a list takes one for each block */
} marking;

/* NULL if there is no memory. */
struct marker *marker_create(void);

/* Returns once every marker has seen what the caller stored before. It takes no lock and holds no
 * marker up, so a signal handler may call it. */
void markers_catch_up(void);
void markers_reset_after_fork(void);

void marker_spill(struct marker *marker);

static inline void marker_push(struct marker *marker, enum work_type type, struct range range)
{
    if (UNLIKELY(marker->top == marker->stack + MARKER_STACK_ITEMS))
        marker_spill(marker);
    *marker->top++ = work_of(type, range);
}

/* Comes between marking blocks and scanning them. Without it a mark could wait in the store buffer
 * while we read the block, the program then wrote to it, and another marker cleaned its card and
 * passed over it as unmarked. */
static inline void marker_publish_marks(void)
{
    if (heap.marking)
        atomic_thread_fence(memory_order_seq_cst);
}

/* Queues the contents of a marked block, or part of them, for that scan_method. */
void marker_push_contents(struct marker *marker, unsigned scan, struct range range);

/* Marks the block that holds the address, if there is one. */
void marker_mark(struct marker *marker, uintptr_t address);

/* The same for a word of the program's, which may be tagged, or point one past the end. */
void marker_follow(struct marker *marker, uintptr_t word);

/* A root_visitor; the context is the marker. */
void marker_visit_root(struct range range, enum root_access access, void *marker);

/* The same for a pause that finishes or drops all its work. Other markers scan while it goes on. */
void marker_share_root(struct range range, enum root_access access, void *marker);

/* Works until there is nothing to take, the deadline passes or the work is recalled, then hands
 * back what is left. It may be called with a deadline of 0, just to hand back. */
void marker_drain(struct marker *marker, uint64_t deadline);

#endif
