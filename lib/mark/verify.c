#include "mark/verify.h"

#include "base/message.h"
#include "mark/retrace.h"
#include "os/address_map.h"
#include "os/region.h"

/* The large area has a bit for each page, and after it the small one has one for each granule. */
#define LARGE_BITS ((size_t)1 << 27)

void (*verify_before_abort)(const struct reference *reference, const struct block *lost);

static struct address_map dangling; /* from a word's address to where it pointed */
static atomic_bool incomplete;      /* memory ran out, so some excuses are missing */

static struct address_map excused; /* the same map, from before the check in progress */
static bool may_accuse;

static size_t bit_of(uintptr_t address)
{
    return address >= heap.large_start ? large_page_at(address)
                                       : LARGE_BITS + (address - heap.small_start) / GRANULE_BYTES;
}

/* Which memory has been freed since the last check. Any thread sets bits. */
static _Atomic uint8_t *freed_bits(void)
{
    return region_start(REGION_FREED_BITS);
}

static bool was_freed(uintptr_t address)
{
    size_t bit = bit_of(address);
    return bit / 8 < range_size(region_committed(REGION_FREED_BITS)) &&
           freed_bits()[bit / 8] >> bit % 8 & 1;
}

static uint8_t state_at(uintptr_t address, struct block *block)
{
    return block_find(address, block) ? LOAD_RELAXED(*block->state) : STATE_FREE;
}

/* Between collections, every word that points to a young block is yet to be scanned. */
static void note_freed(struct range memory)
{
    if (!heap.marking && state_at(memory.start, &(struct block){ 0 }) == STATE_YOUNG)
        return;
    size_t last = bit_of(memory.end - 1);
    if (!region_commit(REGION_FREED_BITS, last / 8 + 1)) {
        incomplete = true;
        return;
    }
    for (size_t bit = bit_of(memory.start); bit <= last; bit++)
        freed_bits()[bit / 8] |= (uint8_t)(1 << bit % 8);
}

void verify_init(void)
{
    heap.on_free = note_freed;
}

static void remember(const struct reference *reference)
{
    lock_take(LOCK_VERIFY);
    if (!address_map_put(&dangling, reference->slot, reference->target))
        incomplete = true;
    lock_give(LOCK_VERIFY);
}

static void remember_if_dangling(const struct reference *reference)
{
    struct block block;
    if (!(state_at(reference->target, &block) & STATES_ALLOCATED) ||
        (block_may_end_at(reference->target) &&
         !(state_at(reference->target - 1, &block) & STATES_ALLOCATED)))
        remember(reference);
}

void verify_note_dead_stacks(void)
{
    retrace_dead_stacks(remember);
}

void verify_observe(struct range memory, uintptr_t origin, bool aligned_only)
{
    retrace_memory(memory, origin, aligned_only, NULL, remember_if_dangling);
}

static void accuse(const struct reference *reference, const struct block *lost)
{
    const struct block *source = reference->source;
    const char *age = *lost->state == STATE_YOUNG ? "young" : "old";
    if (verify_before_abort)
        verify_before_abort(reference, lost);
    if (!source)
        message_abort(
            "verify: the root at %p points to the %s block %p (%zu bytes), which would have "
            "been lost. This is a fault in Besom.",
            (void *)reference->slot, age, (void *)lost->range.start, range_size(lost->range));
    bool tracked = source->kind == BESOM_TRACKED;
    message_abort(
        "verify: the %s block %p (%zu bytes) points at offset %zu to the %s block %p (%zu "
        "bytes), which would have been lost. %s",
        tracked ? "tracked" : "plain", (void *)source->range.start, range_size(source->range),
        reference->slot - source->range.start, age, (void *)lost->range.start,
        range_size(lost->range),
        tracked ? "The store missed the write barrier: use BESOM_WRITE, besom_copy or "
                  "besom_write_begin."
                : "The kernel did not report the store: try page_tracking=off.");
}

static bool is_excused(const struct reference *reference, uintptr_t address)
{
    const uintptr_t *before = address_map_find(&excused, reference->slot);
    return !may_accuse || (before && *before == reference->target) || was_freed(address);
}

static void check_address(const struct reference *reference, uintptr_t address)
{
    struct block target;
    uint8_t state = state_at(address, &target);
    if (state == heap.marked)
        return;
    if (state & marking.unmarked_states && !is_excused(reference, address))
        accuse(reference, &target);
    remember(reference);
}

static void check(const struct reference *reference)
{
    const struct shape *shape = reference->source ? reference->source->shape : NULL;
    /* Only the procedure knows which words count. */
    if (shape && shape->procedure)
        return;
    check_address(reference, reference->target);
    if (block_may_end_at(reference->target))
        check_address(reference, reference->target - 1);
}

void verify_marks(void)
{
    excused = dangling;
    may_accuse = !incomplete;
    dangling = (struct address_map){ 0 };
    incomplete = false;
    retrace_marked(check);
    retrace_dead_stacks(remember);
    address_map_clear(&excused);
    memory_release(region_committed(REGION_FREED_BITS));
}

void verify_excuse_next(bool excuses)
{
    incomplete = excuses;
}

void verify_reset_after_fork(void)
{
    if (lock_is_taken(LOCK_VERIFY)) {
        lock_give(LOCK_VERIFY);
        dangling = (struct address_map){ 0 };
        incomplete = true;
    }
}
