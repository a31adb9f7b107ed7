#include "weak/reads.h"

#include "os/metadata.h"

#include <string.h>

enum { TARGET_BITS = 17, TARGET_COUNT = 1 << TARGET_BITS, PROBES_MOST = 32 };

/* There is no lock, because a signal handler may read a weak reference. */
static struct {
    _Atomic unsigned era;       /* odd while reads are listed; changed under LOCK_COLLECTOR */
    _Atomic uintptr_t *targets; /* a hash table; the era publishes it */
    atomic_bool has_any, is_incomplete;
} reads;

static void list(uintptr_t target)
{
    size_t first = target * 0x9e3779b97f4a7c15U >> (64 - TARGET_BITS);
    if (!reads.has_any)
        reads.has_any = true;
    for (size_t probe = 0; reads.targets && probe < PROBES_MOST; probe++) {
        _Atomic uintptr_t *entry = &reads.targets[(first + probe) % TARGET_COUNT];
        uintptr_t present = *entry;
        if (present == target ||
            (!present && atomic_compare_exchange_strong(entry, &present, target)))
            return;
    }
    reads.is_incomplete = true;
}

/* A target that is loaded within an even era is in a register at the next pause, and so a root. In
 * an odd one it is listed before the pause that ends the era, or else is loaded again. */
void *weak_read(const struct besom_weak *weak)
{
    for (;;) {
        unsigned before = reads.era;
        /* With acquire order, so that the era is read again only after it. */
        void *target = __atomic_load_n(&weak->target, __ATOMIC_ACQUIRE);
        if (UNLIKELY(before % 2) && target)
            list((uintptr_t)target);
        KEEP_IN_REGISTER(target);
        if (LIKELY(reads.era == before))
            return target;
    }
}

/* A reference that is made later leads to a block which the program already has. */
void weak_reads_begin(void)
{
    const size_t size = TARGET_COUNT * sizeof *reads.targets;
    if (reads.has_any && reads.targets)
        memset((void *)reads.targets, 0, size);
    reads.has_any = false;
    reads.is_incomplete = false;
    if (!annotations_exist())
        return;
    if (!reads.targets)
        reads.targets = metadata_allocate(size);
    reads.era++;
}

bool weak_reads_any(bool (*test)(uintptr_t target))
{
    for (size_t i = 0; reads.has_any && reads.targets && i < TARGET_COUNT; i++)
        if (reads.targets[i] && test(reads.targets[i]))
            return true;
    return reads.is_incomplete;
}

void weak_reads_end(void)
{
    reads.era += reads.era % 2;
}
