/* Valgrind kills a process's other threads, and has libc and libstdc++ free their buffers and
 * caches before it counts. Here a copy of the process makes those calls, and only lists what they
 * free. The process loses nothing that it may still use, and writes no buffer twice. */
#include "checkers/runtime_blocks.h"

#include "alloc/observer.h"
#include "checkers/checkers.h"
#include "os/clock.h"
#include "os/lock.h"
#include "os/sandbox.h"
#include "os/signal_mask.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* A copy that takes longer is waiting for a lock that another thread held. */
#define COPY_PATIENCE (10 * SECOND)

enum { BLOCKS_MOST = 1 << 20 };

void release_libc(void) __asm__("__libc_freeres");
__attribute__((weak)) void release_libstdcxx(void) __asm__("_ZN9__gnu_cxx9__freeresEv");

struct freed {
    size_t count;
    uintptr_t complements[BLOCKS_MOST]; /* of the addresses, so that they are no roots */
};

bool runtime_blocks_are_wanted;

/* Shared with the copy. It is set once that has ended, and in the copy from the start. */
PER_PROCESS static struct freed *_Atomic freed;

static void list_block(void *pointer, uintptr_t caller)
{
    (void)caller;
    if (freed->count < BLOCKS_MOST)
        freed->complements[freed->count++] = ~(uintptr_t)pointer;
}

static void *refuse(uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth,
                    uintptr_t spill)
{
    (void)first, (void)second, (void)third, (void)fourth, (void)spill;
    return NULL;
}

/* It can reach no file, runs no handler and leaves no core. */
static void live_as_copy(struct freed *list)
{
    static const struct observer lister = { refuse, refuse, .enter_free = list_block };
    const struct rlimit no_files = { 0, 0 };
    signal_mask_block(ALL_SIGNALS);
    raw_syscall(SYS_prctl, PR_SET_DUMPABLE, 0);
    raw_syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    if (raw_syscall(SYS_close_range, 0, ~0U, 0) == 0 &&
        raw_syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, &no_files, NULL) == 0) {
        freed = list;
        observer = &lister;
        if (release_libstdcxx)
            release_libstdcxx();
        release_libc();
    }
    raw_syscall(SYS_exit_group, 0);
}

static void await_copy(long copy)
{
    _Atomic uint32_t never_woken = 0;
    uint64_t deadline = clock_now() + COPY_PATIENCE;
    while (raw_syscall(SYS_wait4, copy, NULL, __WCLONE | WNOHANG, NULL) == 0) {
        if (clock_now() > deadline)
            raw_syscall(SYS_kill, copy, SIGKILL);
        futex_wait(&never_woken, 0, 200 * MICROSECOND);
    }
}

void checkers_find_runtime_blocks(void)
{
    if (!runtime_blocks_are_wanted || freed || !sandbox_allows(ABLE_TO_HAVE_TWIN))
        return;
    long list = raw_syscall(SYS_mmap, 0, sizeof *freed, PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    long copy = list < 0 ? list : raw_syscall(SYS_clone, 0);
    if (copy == 0)
        live_as_copy((struct freed *)list);
    if (copy < 0)
        return;
    await_copy(copy);
    freed = (struct freed *)list;
}

void checkers_visit_runtime_blocks(void (*visit)(uint64_t address, void *context), void *context)
{
    const struct freed *list = freed;
    for (size_t i = 0; list && i < list->count; i++)
        visit(~list->complements[i], context);
}
