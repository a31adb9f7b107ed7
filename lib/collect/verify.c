#include "collect/verify.h"

#include "base/message.h"
#include "collect/retrace.h"
#include "os/address_map.h"

struct lock verify_lock;            /* guards the next two while marking is concurrent */
static struct address_map dangling; /* from a word's address to where it pointed */
static bool incomplete;             /* memory ran out, so some are not in the map */

static struct address_map excused; /* the same map, from before the check in progress */
static bool may_accuse;

static uint8_t state_at(uintptr_t address, struct block *block)
{
    return block_find(address, block) ? LOAD_RELAXED(*block->state) : STATE_FREE;
}

static void remember(const struct reference *reference)
{
    lock_acquire(&verify_lock);
    incomplete |= !address_map_put(&dangling, reference->slot, reference->target);
    lock_release(&verify_lock);
}

static void remember_if_dangling(const struct reference *reference)
{
    if (!(state_at(reference->target, &(struct block){ 0 }) & STATES_ALLOCATED))
        remember(reference);
}

void verify_observe(struct range memory, uintptr_t origin, bool aligned_only)
{
    retrace_memory(memory, origin, aligned_only, NULL, remember_if_dangling);
}

static void accuse(const struct reference *reference, const struct block *lost)
{
    const struct block *source = reference->source;
    const char *age = *lost->state == STATE_YOUNG ? "young" : "old";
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

static void check(const struct reference *reference)
{
    struct block target;
    uint8_t state = state_at(reference->target, &target);
    if (state == heap.marked)
        return;
    if (may_accuse && state & marking.unmarked_states) {
        const uintptr_t *before = address_map_find(&excused, reference->slot);
        if (!before || *before != reference->target)
            accuse(reference, &target);
    }
    remember(reference);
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
}

void verify_reset_after_fork(void)
{
    if (verify_lock.state != LOCK_FREE) {
        verify_lock.state = LOCK_FREE;
        dangling = (struct address_map){ 0 };
        incomplete = true;
    }
}
