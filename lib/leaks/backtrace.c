#include "leaks/backtrace.h"

#include "arch/processor.h"
#include "arch/syscall.h"
#include "base/message.h"
#include "glibc/glibc.h"
#include "leaks/libunwind_abi.h"
#include "leaks/modules.h"
#include "leaks/recent_sites.h"
#include "leaks/sites.h"
#include "leaks/spare_stacks.h"
#include "os/clock.h"
#include "os/pagemap.h"
#include "os/sandbox.h"
#include "os/unwind.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>

/* A thread that holds the loader's lock may be what the others are waiting for. */
#define FORK_PATIENCE (200 * MILLISECOND)

enum { OWN_FRAMES_MOST = 12, STRIPES = 32 };

THREAD_LOCAL bool backtrace_is_busy;

static _Atomic unsigned frames_kept = SNAPSHOT_FRAMES_MOST; /* only a limit, which orders nothing */

struct range backtrace_loader;
static struct range own_code; /* empty if Besom is part of the main program */

static struct {
    int (*backtrace)(void **addresses, int most);
    int (*start)(struct libunwind_cursor *cursor, ucontext_t *context);
    int (*step)(struct libunwind_cursor *cursor);
    int (*get_register)(struct libunwind_cursor *cursor, int number, void **value);
    atomic_bool tried, ready, is_lacking; /* `ready` publishes the rest */
} libunwind;

/* Threads in libunwind, counted on several cache lines; and the forks that wait for them. */
static struct stripe {
    _Alignas(CACHE_LINE_BYTES) _Atomic unsigned inside;
} stripes[STRIPES];
static _Atomic unsigned forks;

/* Numbers of pages that this thread has unwound through. */
static THREAD_LOCAL uintptr_t readable_pages[8];

void backtrace_init(void)
{
    struct code_object loader = glibc_loader();
    backtrace_loader = (struct range){ loader.start, loader.end };
    own_code = glibc_own_library();
}

void backtrace_keep_frames(unsigned most)
{
    frames_kept = most;
}

static bool is_readable(uintptr_t address)
{
    uintptr_t page = address >> PAGE_SHIFT;
    uintptr_t *known = &readable_pages[page % COUNT_OF(readable_pages)];
    if (*known != page && page_can_be_read(page << PAGE_SHIFT))
        *known = page;
    return page && *known == page;
}

/* libunwind's own way to test an address is to write it to a pipe, whose descriptors the program
 * may have closed and used again. */
static int access_word(void *space, uintptr_t address, uintptr_t *value, int is_write, void *cursor)
{
    (void)space, (void)cursor;
    if (!is_readable(address) || !is_readable(address + sizeof *value - 1))
        return -LIBUNWIND_INVALID;
    /* It writes only to its own copy of the registers. */
    memcpy(is_write ? (void *)address : value, is_write ? value : (void *)address, sizeof *value);
    return 0;
}

static void close_if_pipe(long number)
{
    struct stat status = { 0 };
    if (raw_syscall(SYS_fstat, number, &status) == 0 && S_ISFIFO(status.st_mode))
        raw_syscall(SYS_close, number);
}

/* Its first call opens that pipe, under the two lowest free numbers. */
static struct libunwind_accessors *start_without_pipe(void *handle, void *space)
{
    int ends[2] = { -1, -1 };
    raw_syscall(SYS_pipe2, ends, O_CLOEXEC);
    close_if_pipe(ends[0]);
    close_if_pipe(ends[1]);
    struct libunwind_accessors *(*accessors_of)(void *space) =
        dlsym(handle, LIBUNWIND_ANY "get_accessors");
    struct libunwind_accessors *accessors = accessors_of(space);
    close_if_pipe(ends[0]);
    close_if_pipe(ends[1]);
    return accessors;
}

static void set_up(void *handle)
{
    void *space = *(void **)dlsym(handle, LIBUNWIND_LOCAL "local_addr_space");
    int (*set_caching)(void *space, int policy) =
        dlsym(handle, LIBUNWIND_LOCAL "set_caching_policy");
    start_without_pipe(handle, space)->access_memory = access_word;
    /* The shared cache's lock is held while the loader's is taken, and the loader allocates.
     * unw_backtrace has a cache for each thread besides. */
    set_caching(space, LIBUNWIND_CACHE_NONE);
    libunwind.backtrace = dlsym(handle, "unw_backtrace");
    libunwind.start = dlsym(handle, LIBUNWIND_LOCAL "init_local");
    libunwind.step = dlsym(handle, LIBUNWIND_LOCAL "step");
    libunwind.get_register = dlsym(handle, LIBUNWIND_LOCAL "get_reg");
    libunwind.ready = true;
}

/* Were it global, its _Unwind functions would take over the program's exceptions. It starts by
 * calling mincore, for which systemd's usual filter kills. */
void backtrace_load(void)
{
    if (atomic_exchange(&libunwind.tried, true))
        return;
    if (!sandbox_allows(ABLE_TO_ASK_RESIDENCE)) {
        libunwind.is_lacking = true;
        return;
    }
    int saved_errno = errno;
    backtrace_is_busy = true;
    void *handle = dlopen(LIBUNWIND, RTLD_NOW | RTLD_LOCAL);
    if (handle)
        set_up(handle);
    else
        message_print("stacks will stop at signal handlers and unusual frames: %s", dlerror());
    libunwind.is_lacking = !handle;
    backtrace_is_busy = false;
    errno = saved_errno;
}

bool backtrace_lacks_libunwind(void)
{
    return libunwind.is_lacking;
}

static NOINLINE int step_without_cache(void **addresses, int most)
{
    ucontext_t context;
    struct libunwind_cursor cursor;
    getcontext(&context);
    int depth = 0;
    if (libunwind.start(&cursor, &context) == 0)
        while (depth < most && libunwind.step(&cursor) > 0)
            libunwind.get_register(&cursor, LIBUNWIND_INSTRUCTION, &addresses[depth++]);
    return depth;
}

/* NULL if a fork is taking too long. */
static struct stripe *enter_beside_threads(void)
{
    struct stripe *stripe =
        &stripes[(uintptr_t)readable_pages * 0x9e3779b97f4a7c15U >> 32 & (STRIPES - 1)];
    uint64_t deadline = 0;
    for (stripe->inside++; UNLIKELY(forks); stripe->inside++) {
        stripe->inside--;
        deadline = deadline ? deadline : clock_now() + FORK_PATIENCE;
        if (clock_now() > deadline)
            return NULL;
        raw_syscall(SYS_sched_yield);
    }
    return stripe;
}

static ALWAYS_INLINE size_t unwind(void **addresses, int most)
{
    struct stripe *stripe = NULL;
    if (!glibc_is_single_threaded() && !(stripe = enter_beside_threads()))
        return 0;
    int saved_errno = errno;
    backtrace_is_busy = true;
    int depth = !LIBUNWIND_BACKTRACE_WORKS || UNLIKELY(modules_replacements())
                    ? step_without_cache(addresses, most)
                    : libunwind.backtrace(addresses, most);
    backtrace_is_busy = false;
    errno = saved_errno;
    if (stripe)
        stripe->inside--;
    for (int i = 0; i < depth; i++)
        addresses[i] = (void *)return_address_unsigned((uintptr_t)addresses[i]);
    return depth > 0 ? (size_t)depth : 0;
}

/* The loader may be in the middle of moving this thread's table of TLS blocks, which libunwind
 * uses, or of loading something else. */
static bool may_unwind_from(uintptr_t caller)
{
    if (range_contains(backtrace_loader, caller))
        return false;
    if (UNLIKELY(!libunwind.ready))
        backtrace_load();
    return true;
}

static uint32_t site_of_caller_alone(enum snapshot_allocator allocator, uintptr_t caller)
{
    return sites_find(allocator, &(void *){ (void *)caller }, 1);
}

static uintptr_t caller_of(uintptr_t spill)
{
    return frame_of_spill(spill).instruction + 1;
}

/* False if it stopped at an unusual frame. */
static bool unwind_without_library(void **addresses, size_t most, uintptr_t spill, size_t *depth)
{
    struct frame frame = frame_of_spill(spill);
    enum unwind_result result = UNWIND_STEPPED;
    for (*depth = 0; *depth < most && result == UNWIND_STEPPED;
         result = unwind_step_asking(&frame, is_readable))
        addresses[(*depth)++] = (void *)(frame.instruction + 1);
    return result != UNWIND_UNKNOWN;
}

/* Where libunwind can only step slowly, it is kept for the stacks that need it. */
static ALWAYS_INLINE size_t find_addresses(void **addresses, size_t most, uintptr_t spill)
{
    size_t depth = 0;
    if (!(libunwind.ready && LIBUNWIND_BACKTRACE_WORKS) &&
        (unwind_without_library(addresses, most, spill, &depth) || !libunwind.ready))
        return depth;
    return unwind(addresses, (int)most);
}

static uint32_t find_site(enum snapshot_allocator allocator, uintptr_t spill)
{
    uintptr_t caller = caller_of(spill);
    void *addresses[OWN_FRAMES_MOST + SNAPSHOT_FRAMES_MOST];
    unsigned most = frames_kept;
    size_t depth = find_addresses(addresses, OWN_FRAMES_MOST + most, spill);
    size_t first = 0;
    while (first < depth && (uintptr_t)addresses[first] != caller)
        first++;
    while (first < depth && range_contains(own_code, (uintptr_t)addresses[first]))
        first++;
    if (first == depth)
        return site_of_caller_alone(allocator, caller);
    return sites_find(allocator, addresses + first, size_min(depth - first, most));
}

struct search {
    enum snapshot_allocator allocator;
    uint32_t site;
    uintptr_t spill;
};

static void find_and_remember_site(void *context, uintptr_t own_spill)
{
    (void)own_spill;
    struct search *search = context;
    search->site = find_site(search->allocator, search->spill);
    recent_sites_add(search->site, search->spill);
}

static NOINLINE uint32_t search_for_site(enum snapshot_allocator allocator, uintptr_t spill)
{
    struct search search = { allocator, 0, spill };
    if (may_unwind_from(caller_of(spill)) && spare_stacks_call(find_and_remember_site, &search))
        return search.site;
    return site_of_caller_alone(allocator, caller_of(spill));
}

uint32_t backtrace_site(enum snapshot_allocator allocator, uintptr_t spill)
{
    uint32_t site = backtrace_is_busy ? SITE_OWN : recent_sites_find(allocator, spill);
    return site ? site : search_for_site(allocator, spill);
}

/* A signal handler may have interrupted this thread's own backtrace. */
void backtrace_before_fork(void)
{
    uint64_t deadline = clock_now() + FORK_PATIENCE * 2;
    forks++;
    for (size_t i = 0; i < STRIPES && !backtrace_is_busy; i++)
        while (stripes[i].inside && clock_now() < deadline)
            raw_syscall(SYS_sched_yield);
}

void backtrace_after_fork(bool is_child)
{
    forks--;
    if (is_child) {
        forks = 0;
        memset(stripes, 0, sizeof stripes);
    }
}
