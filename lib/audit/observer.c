/* How an audit follows each block, in the classes of a plain run, and replaces the collections. */
#include "alloc/free.h"
#include "audit/account.h"
#include "audit/audit.h"
#include "audit/life.h"
#include "audit/pace.h"
#include "audit/spacers.h"
#include "base/options.h"
#include "collect/collection.h"
#include "collect/schedule.h"
#include "heap/central.h"
#include "leaks/labelled.h"
#include "leaks/sites.h"
#include "os/clock.h"
#include "os/sandbox.h"
#include "os/signal_mask.h"
#include "world/program_signals.h"

#include <errno.h>
#include <valgrind/valgrind.h>

static int check(void)
{
    uint64_t start = clock_now();
    if (schedule_is_disabled())
        audit_note_disabled();
    bool completed = schedule_may_pause() && collection_start_full();
    collection_finish_sweep();
    audit_end_check(clock_now() - start);
    return completed ? 0 : EAGAIN;
}

/* The unwinder makes system calls, for which a filter might kill. */
static uint32_t site_of(enum snapshot_allocator allocator, size_t size, uintptr_t spill)
{
    return sandbox_is_known_to_allow(ABLE_TO_AUDIT_IN_DETAIL)
               ? labelled_site(allocator, size, spill)
               : 0;
}

/* Our frames hold the end of each block that we handle, and that is the start of the next. */
static void excuse_next_block(const struct block *block)
{
    if (spacer_follows(block) || !(block->large || block->range.end % SPAN_BYTES == 0 ||
                                   LOAD_RELAXED(block->state[1]) == STATE_CONDEMNED))
        return;
    uint64_t mask = lock_take_blocking(LOCK_COLLECTOR, PROGRAM_SIGNALS);
    audit_note_own_pointer(block->range.end);
    lock_give_unblocking(LOCK_COLLECTOR, mask);
}

static void *take_slot(unsigned size_class)
{
    void *slot;
    struct block spacer;
    while ((slot = central_take_one(size_class)) && spacer_is_due(slot, &spacer)) {
        excuse_next_block(&spacer);
        spacer_make(&spacer);
    }
    return slot;
}

static void *take(const struct request *request)
{
    if (audit_is_due())
        schedule_collect_unless_busy(request->spill);
    bool is_held_off = audited_hold_off();
    void *block = labelled_take_alone(request, take_slot);
    program_signals_deliver_if(is_held_off);
    return block;
}

/* Only realloc's request has no spill, and that has its site already. */
static void *allocate(const struct request *given)
{
    struct block block;
    struct request request = *given;
    if (request.spill)
        request.site = site_of(request.allocator, request.size, request.spill);
    void *pointer = labelled_allocate(&request, 0, take);
    if (block_find((uintptr_t)pointer, &block))
        excuse_next_block(&block);
    if (pointer && request.site != SITE_OWN)
        account_note_allocation();
    return pointer;
}

static size_t usable_size(const struct block *block)
{
    excuse_next_block(block);
    return block_capacity(block);
}

/* The audit must hear that a condemned block was freed. */
static bool resize(struct block *block, const struct request *request)
{
    return *block->state != STATE_CONDEMNED &&
           labelled_resize(block, request, 0, block_capacity(block));
}

static void *enter_reallocate(uintptr_t pointer, size_t size, uintptr_t allocator, uintptr_t unused,
                              uintptr_t spill)
{
    (void)unused;
    return reallocate_block((void *)pointer, size, (enum snapshot_allocator)allocator,
                            site_of((enum snapshot_allocator)allocator, size, spill));
}

static bool release(const struct block *block)
{
    if (LOAD_RELAXED(*block->state) == STATE_CONDEMNED) {
        uint64_t mask = lock_take_blocking(LOCK_COLLECTOR, PROGRAM_SIGNALS);
        if (*block->state == STATE_CONDEMNED)
            audit_note_free(block);
        lock_give_unblocking(LOCK_COLLECTOR, mask);
    }
    excuse_next_block(block);
    if (audit_is_due())
        schedule_collect_unless_busy(0);
    if (!options.ignore_free)
        labelled_release(block);
    return RUNNING_ON_VALGRIND || (spacer_tells_of_end(block) && audit_is_making_checks());
}

static void enter_free(void *pointer, uintptr_t caller)
{
    (void)caller;
    bool is_held_off = audited_hold_off();
    free_with_care(pointer);
    program_signals_deliver_if(is_held_off);
}

void audit_observe(void)
{
    static const struct observer auditor = { NULL,        enter_reallocate, enter_free,
                                             allocate,    resize,           release,
                                             usable_size, audited_hold_off, false };
    observer = &auditor;
    collection_hooks.replace = check;
    collection_hooks.inspect = audit_inspect;
    collection_hooks.skipped = audit_note_skip;
}
