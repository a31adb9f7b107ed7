#include "os/readiness.h"

#include "arch/syscall.h"
#include "glibc/glibc.h"
#include "os/emulator.h"
#include "os/lock.h"
#include "os/region.h"

#include <sys/mman.h>

static const _Atomic int not_ready;
const _Atomic int *process_witness = &not_ready;

static long own_id;
static atomic_bool had_orphaned_locks; /* only ever set */

bool process_has_started(void)
{
    return __atomic_load_n(&process_witness, __ATOMIC_ACQUIRE) != &not_ready;
}

bool process_is_own(void)
{
    return raw_syscall(SYS_getpid) == LOAD_RELAXED(own_id);
}

bool process_may_have_orphaned_locks(void)
{
    if (process_has_started() && !process_is_ready() &&
        (!glibc_is_single_threaded() || lock_is_taken(LOCK_COLLECTOR)))
        had_orphaned_locks = true;
    return had_orphaned_locks;
}

static _Atomic int *create_witness(void)
{
    static _Atomic int unwiped;
    void *page = region_start(REGION_FORK_WITNESS);
    if (!region_commit(REGION_FORK_WITNESS, PAGE_BYTES))
        return &unwiped;
    raw_syscall(SYS_madvise, page, range_size(region_committed(REGION_FORK_WITNESS)),
                MADV_WIPEONFORK);
    return page;
}

void process_declare_ready(void)
{
    static _Atomic int *witness;
    if (!witness)
        witness = create_witness();
    STORE_RELAXED(own_id, raw_syscall(SYS_getpid));
    *witness = emulator_is_present() ? -1 : 1;
    __atomic_store_n(&process_witness, witness, __ATOMIC_RELEASE);
}
