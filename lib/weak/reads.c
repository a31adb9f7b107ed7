#include "weak/reads.h"

#include "os/address_map.h"

static _Atomic unsigned era; /* odd while reads are listed; changed under LOCK_COLLECTOR */

/* Guarded by LOCK_ANNOTATIONS. */
static struct address_map targets;
static bool is_incomplete;

static void *read_and_list(const struct besom_weak *weak)
{
    lock_take(LOCK_ANNOTATIONS);
    void *target = LOAD_RELAXED(weak->target);
    if (target && !address_map_put(&targets, (uintptr_t)target, 0))
        is_incomplete = true;
    KEEP_IN_REGISTER(target);
    lock_give(LOCK_ANNOTATIONS);
    return target;
}

/* A target that is loaded within an even era is in a register at the next pause, and so a root. */
void *weak_read(const struct besom_weak *weak)
{
    unsigned before = era;
    void *target = LOAD_RELAXED(weak->target);
    KEEP_IN_REGISTER(target);
    return LIKELY(before % 2 == 0 && era == before) ? target : read_and_list(weak);
}

void weak_reads_begin(void)
{
    address_map_clear(&targets);
    is_incomplete = false;
    era++;
}

bool weak_reads_any(bool (*test)(uintptr_t target))
{
    for (size_t i = 0; i < targets.capacity; i++)
        if (targets.entries[i].address && test(targets.entries[i].address))
            return true;
    return is_incomplete;
}

void weak_reads_end(void)
{
    era += era % 2;
}
