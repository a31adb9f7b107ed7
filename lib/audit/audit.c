#include "audit/audit.h"

#include "arch/candidates.h"
#include "audit/account.h"
#include "audit/chance.h"
#include "audit/findings.h"
#include "audit/pace.h"
#include "audit/spacers.h"
#include "base/options.h"
#include "heap/tags.h"
#include "leaks/labels.h"
#include "leaks/sites.h"
#include "mark/marker.h"
#include "mark/retrace.h"
#include "os/address_map.h"
#include "os/pagemap.h"

enum { HASH_BITS = 60 - ORIGIN_BITS };

/* What is known of a condemned block. */
struct watch {
    uintptr_t hash : HASH_BITS;      /* of its contents */
    uintptr_t has_stale_pointer : 1; /* one may turn up, from a dead frame or ours */
    uintptr_t is_hit : 1;            /* in this check, by a word whose tag does not count there */
    uintptr_t was_hit : 1;           /* in the last one */
    uintptr_t was_suspect : 1;       /* and chance did not explain that */
    uintptr_t origin : ORIGIN_BITS;  /* of the word */
};

_Static_assert(sizeof(struct watch) == sizeof(uintptr_t), "a watch is the map's value");

static struct address_map condemned; /* from a block's start to its watch */

/* NULL unless a condemned block starts there. It lasts until the next is condemned or acquitted. */
static struct watch *watch_at(uintptr_t address)
{
    return (struct watch *)address_map_find(&condemned, address);
}

static enum finding_cure cure_for(enum finding_event event, const struct watch *watch,
                                  uint32_t site)
{
    if (event != EVENT_POINTED_PAST)
        return watch->was_hit ? CURE_ANY_TAG : CURE_PLAIN_POINTER;
    return options.past_end || (site && site_at(site)->allocator == ALLOCATOR_BESOM_ALLOC)
               ? CURE_SPARE_BYTE
               : CURE_PAST_END;
}

/* The block is an ordinary one again. Like Besom's own, it is not reported from now on. */
static void acquit(const struct block *block, enum finding_event event)
{
    struct label label = label_read(block);
    if (label.site != SITE_OWN)
        finding_report(
            &(struct finding){ block->range.start, labelled_size(block, label), label.site, event,
                               cure_for(event, watch_at(block->range.start), label.site) });
    if (label.slack)
        label_of(block)->site = SITE_OWN;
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

#define HASH_MASK (((uintptr_t)1 << HASH_BITS) - 1)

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
    return hash & HASH_MASK;
}

static void acquit_if_changed(const struct block *block, void *unused)
{
    (void)unused;
    const struct watch *watch = watch_at(block->range.start);
    if (watch && !(block->flags & FLAG_GUARDED) && watch->hash != hash_of(block))
        acquit(block, EVENT_CHANGED);
}

static void record(const struct block *block, void *is_complete)
{
    if (address_map_put(&condemned, block->range.start, 0)) {
        watch_at(block->range.start)->hash = hash_of(block) & HASH_MASK;
    } else {
        *block->state = heap.marked;
        *(bool *)is_complete = false;
    }
}

static void note_stale_pointer(const struct reference *reference)
{
    struct watch *watch = watch_at(reference->target);
    struct block block;
    if (watch && block_find(reference->target, &block) && *block.state & marking.unmarked_states)
        watch->has_stale_pointer = true;
}

static void condemn(const struct block *block, void *unused)
{
    (void)unused;
    *block->state = STATE_CONDEMNED;
}

/* False if there was no memory for some. */
static bool condemn_unmarked(void)
{
    bool is_complete = true;
    blocks_visit(marking.unmarked_states, record, &is_complete);
    retrace_dead_stacks(note_stale_pointer);
    blocks_visit(marking.unmarked_states, condemn, NULL);
    return is_complete;
}

/* Only a pointer to the very start counts: stray bytes too often point somewhere inside a leak. */
static void weigh_start(const struct block *block)
{
    const struct watch *watch = watch_at(block->range.start);
    if (watch && !watch->has_stale_pointer)
        acquit(block, EVENT_REACHED);
}

/* A word that is left over from a freed block would accuse the next one in its slot. So freed slots
 * wait for this check, and one that has such a word is never used again. */
static void weigh_end(const struct block *block)
{
    if (!spacer_tells_of_end(block))
        return;
    if (*block->state == STATE_QUARANTINED)
        *block->state = STATE_CONDEMNED;
    else if (*block->state == STATE_CONDEMNED && watch_at(block->range.start))
        acquit(block, EVENT_POINTED_PAST);
}

static void weigh_tagged(const struct reference *reference)
{
    struct block block;
    if (!block_find(reference->target, &block) || *block.state == STATE_FREE) {
        chance_add_stray(chance_origin_of(reference->source));
        return;
    }
    struct watch *watch = block.large ? watch_at(block.range.start) : NULL;
    if (!watch || watch->is_hit ||
        tagged_word_keeps(reference->target | reference->tag, block.large))
        return;
    watch->is_hit = true;
    watch->origin = chance_origin_of(reference->source) & ((1U << ORIGIN_BITS) - 1);
    chance_add_hit(watch->origin);
}

/* Enough random data has a tagged word for any address. An end counts only from a block, since
 * Besom's own frames hold many. */
static void weigh(const struct reference *reference)
{
    struct block block;
    if (reference->tag) {
        weigh_tagged(reference);
        return;
    }
    if (block_find(reference->target, &block) && block.range.start == reference->target &&
        *block.state == STATE_CONDEMNED)
        weigh_start(&block);
    if (reference->source && block_find(reference->target - 1, &block) &&
        block.range.end == reference->target)
        weigh_end(&block);
}

static void count_target(const struct block *block, void *unused)
{
    (void)unused;
    if (block->large)
        chance_add_target(range_size(block->range));
}

/* It takes two checks in a row, or data that keeps changing would be lucky in the end. */
static void acquit_if_hit_again(const struct block *block, void *unused)
{
    (void)unused;
    struct watch *watch = block->large ? watch_at(block->range.start) : NULL;
    if (!watch)
        return;
    bool is_suspect = watch->is_hit && !chance_explains_hits(watch->origin);
    bool is_certain = is_suspect && watch->was_suspect;
    watch->was_hit = watch->is_hit;
    watch->was_suspect = is_suspect;
    watch->is_hit = false;
    if (is_certain)
        acquit(block, EVENT_TAGGED);
}

static void weigh_references(void)
{
    chance_reset();
    blocks_visit(STATE_CONDEMNED, count_target, NULL);
    retrace_marked_with_any_tag(weigh);
    blocks_visit(STATE_CONDEMNED, acquit_if_hit_again, NULL);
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
    if (condemned.count)
        blocks_visit(STATE_CONDEMNED, acquit_if_changed, NULL);
    bool is_complete = condemn_unmarked();
    weigh_references();
    look_for_ring();
    if (is_complete)
        audit_note_check(condemned.count);
    else
        audit_note_skip("there is no memory to remember the unreachable blocks");
}

bool audit_has_condemned(void)
{
    return LOAD_RELAXED(condemned.count);
}

void audit_note_own_pointer(uintptr_t address)
{
    struct watch *watch = watch_at(address);
    if (watch)
        watch->has_stale_pointer = true;
}

void audit_note_free(const struct block *block)
{
    if (watch_at(block->range.start))
        acquit(block, EVENT_FREED);
}
