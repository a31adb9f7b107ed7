#include "observe/audit.h"

#include "arch/candidates.h"
#include "arch/syscall.h"
#include "base/options.h"
#include "collect/marker.h"
#include "collect/retrace.h"
#include "observe/output.h"
#include "os/address_map.h"
#include "os/clock.h"
#include "os/pagemap.h"

enum {
    /* Checks come after every so many calls, a growing number, which catches the briefest
     * program. */
    CALLS_LEAST = 8,
    CALLS_GROWTH_DIVISOR = 4,
    /* They also come by the clock, with this many times a check's length between two. */
    REST_FACTOR = 2,
};

static struct output log_file;
static struct address_map condemned; /* from a block's start to a hash of its contents */

/* The hash's low bit: a stale pointer to the block lay in a dead frame, and may turn up again. */
#define HAS_STALE_POINTER ((uintptr_t)1)

static _Atomic uint64_t calls;
static _Atomic uint64_t next_call = CALLS_LEAST; /* a check is due at this count, or at this time */
static _Atomic uint64_t next_time = UINT64_MAX;

bool audit_is_due(void)
{
    return ++calls >= next_call || clock_now() >= next_time;
}

static void log_event(const char *event)
{
    output_print(&log_file, "{\"event\":\"%s\",\"pid\":%ld}\n", event, raw_syscall(SYS_getpid));
    output_flush(&log_file);
}

void audit_open(void)
{
    if (output_append(&log_file, "audit", options.audit))
        log_event("started");
}

/* The block is reported once, and is an ordinary one again. */
static void acquit(const struct block *block, const char *event)
{
    output_print(&log_file, "{\"event\":\"%s\",\"pid\":%ld,\"address\":\"%p\",\"size\":%zu}\n",
                 event, raw_syscall(SYS_getpid), (void *)block->range.start,
                 block->flags & FLAG_GUARDED
                     ? range_size(block->range)
                     : *observed_size_word(block->range.start, range_size(block->range)));
    address_map_remove(&condemned, block->range.start);
    *block->state = heap.marked;
}

/* Words of zero add nothing, so a page hashes the same whether or not it is resident. */
static void add_to_hash(struct range range, void *hash)
{
    for (uintptr_t at = range.start; at < range.end; at += sizeof(uintptr_t)) {
        uintptr_t mixed = word_at(at) * (0x9e3779b97f4a7c15U + 2 * at);
        *(uintptr_t *)hash += mixed ^ mixed >> 29;
    }
}

static uintptr_t hash_of(const struct block *block)
{
    uintptr_t hash = 0;
    if (block->flags & FLAG_GUARDED)
        return 0;
    if (range_size(block->range) < SPARSE_BYTES_LEAST ||
        !pagemap_visit_private(block->range, add_to_hash, &hash)) {
        hash = 0;
        add_to_hash(block->range, &hash);
    }
    return hash & ~HAS_STALE_POINTER;
}

/* Only a pointer to the very start counts: stray bytes too often point somewhere inside a leak. */
static void acquit_if_reached(const struct reference *reference)
{
    struct block block;
    if (block_find(reference->target, &block) && *block.state == STATE_CONDEMNED &&
        block.range.start == reference->target &&
        !(*address_map_find(&condemned, reference->target) & HAS_STALE_POINTER))
        acquit(&block, "reached");
}

static void note_stale_pointer(const struct reference *reference)
{
    uintptr_t *hash = address_map_find(&condemned, reference->target);
    struct block block;
    if (hash && block_find(reference->target, &block) && *block.state & marking.unmarked_states)
        *hash |= HAS_STALE_POINTER;
}

static void acquit_if_changed(const struct block *block, void *unused)
{
    (void)unused;
    uintptr_t hash = *address_map_find(&condemned, block->range.start) & ~HAS_STALE_POINTER;
    if (!(block->flags & FLAG_GUARDED) && hash != hash_of(block))
        acquit(block, "changed");
}

static void record(const struct block *block, void *unused)
{
    (void)unused;
    if (!address_map_put(&condemned, block->range.start, hash_of(block)))
        *block->state = heap.marked;
}

static void condemn(const struct block *block, void *unused)
{
    (void)unused;
    *block->state = STATE_CONDEMNED;
}

void audit_inspect(void)
{
    if (condemned.count) {
        blocks_visit(STATE_CONDEMNED, acquit_if_changed, NULL);
        retrace_marked(acquit_if_reached);
    }
    blocks_visit(marking.unmarked_states, record, NULL);
    retrace_dead_stacks(note_stale_pointer);
    blocks_visit(marking.unmarked_states, condemn, NULL);
}

void audit_end_check(bool completed, uint64_t duration)
{
    next_call = calls + size_max(CALLS_LEAST, calls / CALLS_GROWTH_DIVISOR);
    next_time = clock_now() + REST_FACTOR * duration;
    log_event(completed ? "checked" : "skipped");
}

void audit_note_free(const struct block *block)
{
    acquit(block, "freed");
    output_flush(&log_file);
}
