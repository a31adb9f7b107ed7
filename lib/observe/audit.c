#include "observe/audit.h"

#include "arch/candidates.h"
#include "collect/marker.h"
#include "collect/retrace.h"
#include "observe/audit_account.h"
#include "observe/audit_findings.h"
#include "observe/labels.h"
#include "observe/sites.h"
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

static struct address_map condemned; /* from a block's start to a hash of its contents */

/* The hash's low bit: a stale pointer to the block may turn up, from a dead frame or ours. */
#define HAS_STALE_POINTER ((uintptr_t)1)

#define NEVER UINT64_MAX

static _Atomic uint64_t calls;
static _Atomic uint64_t next_call = CALLS_LEAST; /* a check is due at this count, or at this time */
static _Atomic uint64_t next_time = NEVER;

/* Calls after which a check was due and could not be made. Changed under the collector's lock. */
static _Atomic uint64_t missed_calls;
static uint64_t calls_at_last_attempt;
static const char *last_obstacle;

bool audit_is_due(void)
{
    return ledger && (++calls >= next_call || (next_time != NEVER && clock_now() >= next_time));
}

/* The block is reported once, and is an ordinary one again. */
static void acquit(const struct block *block, enum finding_event event)
{
    struct label label = label_read(block);
    if (label.site != SITE_OWN)
        finding_report(&(struct finding){ block->range.start, labelled_size(block, label),
                                          label.site, event });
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
        acquit(&block, EVENT_REACHED);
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
        acquit(block, EVENT_CHANGED);
}

static void record(const struct block *block, void *is_complete)
{
    if (address_map_put(&condemned, block->range.start, hash_of(block)))
        return;
    *block->state = heap.marked;
    *(bool *)is_complete = false;
}

static void condemn(const struct block *block, void *unused)
{
    (void)unused;
    *block->state = STATE_CONDEMNED;
}

/* This finds a ring that an inline system call has set up. */
static void look_for_ring(void)
{
    const mapping_list *mappings = root_memory_mappings();
    for (size_t i = 0; i < mappings->count; i++)
        if (mappings->items[i].type == MAPPING_RING)
            account_note_ring();
}

void audit_inspect(void)
{
    if (condemned.count) {
        blocks_visit(STATE_CONDEMNED, acquit_if_changed, NULL);
        retrace_marked(acquit_if_reached);
    }
    bool is_complete = true;
    blocks_visit(marking.unmarked_states, record, &is_complete);
    retrace_dead_stacks(note_stale_pointer);
    blocks_visit(marking.unmarked_states, condemn, NULL);
    look_for_ring();
    if (!is_complete) {
        audit_note_skip("there is no memory to remember the unreachable blocks");
        return;
    }
    account_note_check(!condemned.count && !audit_has_missed_most());
    account_explain(audit_has_missed_most() ? last_obstacle : "");
}

static void schedule_by_calls(void)
{
    next_call = calls + size_max(CALLS_LEAST, calls / CALLS_GROWTH_DIVISOR);
    next_time = NEVER;
    calls_at_last_attempt = calls;
}

void audit_end_check(uint64_t duration)
{
    schedule_by_calls();
    next_time = clock_now() + REST_FACTOR * duration;
}

void audit_note_skip(const char *reason)
{
    missed_calls += calls - calls_at_last_attempt;
    last_obstacle = reason;
    schedule_by_calls();
    account_note_skip(reason);
}

/* The program may hide what it likes meanwhile, so nothing is missed. */
void audit_note_disabled(void)
{
    account_note_skip("collection was disabled at the time");
}

bool audit_has_missed_most(void)
{
    return missed_calls > calls / 2;
}

bool audit_has_condemned(void)
{
    return LOAD_RELAXED(condemned.count);
}

void audit_reset_after_fork(void)
{
    calls = missed_calls = 0;
    schedule_by_calls();
}

void audit_note_own_pointer(uintptr_t address)
{
    uintptr_t *hash = address_map_find(&condemned, address);
    if (hash)
        *hash |= HAS_STALE_POINTER;
}

void audit_note_free(const struct block *block)
{
    acquit(block, EVENT_FREED);
}
