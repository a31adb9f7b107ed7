#include "os/region.h"

#include "arch/candidates.h"
#include "arch/processor.h"
#include "arch/syscall.h"
#include "base/message.h"
#include "os/address_space.h"
#include "os/clock.h"
#include "os/emulator.h"
#include "os/lock.h"
#include "os/signal_mask.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <valgrind/valgrind.h>

/* The odd sizes of the first two keep their starts apart in the card table, which wraps. */
static const size_t capacities[REGION_COUNT] = {
    [REGION_SMALL_BLOCKS] = 260 * GIB,
    [REGION_LARGE_BLOCKS] = 508 * GIB,
    [REGION_SPANS] = 512 * MIB,
    [REGION_SPAN_SUMMARIES] = 8 * MIB,
    [REGION_SPAN_AVAILABILITY] = 8 * MIB,
    [REGION_FREE_CHECKS] = 64 * MIB,
    [REGION_PAGE_OWNERS] = 512 * MIB,
    [REGION_LARGE_RECORDS] = 8 * GIB,
    [REGION_SHUNNED_PLACES] = 2 * MIB,
    [REGION_CARDS] = 32 * MIB,
    [REGION_METADATA] = 64 * GIB,
    [REGION_MARK_WORK] = 32 * GIB,
    [REGION_FREED_BITS] = 3 * GIB,
    [REGION_VERDICT] = 3 * GIB,
    [REGION_SURVEY] = 8 * MIB,
    [REGION_STACKS] = 64 * MIB,
    [REGION_FORK_WITNESS] = 2 * MIB,
    [REGION_THREAD_STATES] = 256 * MIB,
    [REGION_THREAD_LIST] = 256 * MIB,
    [REGION_KERNEL_HELD] = 4 * GIB,
    [REGION_SPAN_LABELS] = 64 * MIB,
    [REGION_LARGE_LABELS] = 2 * GIB,
    [REGION_SITES] = 2 * GIB,
};

/* Huge pages make faults several times cheaper, but would double the size of a small process. And
 * one such fault can take milliseconds, where the kernel must compact memory or a hypervisor supply
 * it. A heap large enough to need concurrent marking cannot risk that, and a smaller one stops
 * asking for them once it has happened. */
#define HUGE_PAGES_FROM (8 * MIB)
#define HUGE_PAGES_END (128 * MIB)
#define HUGE_FAULT_TIME_MOST MILLISECOND

/* Below this, most spans are the only one of their class, and stay nearly empty. */
#define POPULATE_FROM (4 * MIB)

static size_t huge_pages_end = HUGE_PAGES_END; /* guarded as region_commit_dense is */

static atomic_bool stays_huge; /* until the kernel has none to give */

/* Values for byte 5 of a heap pointer. Each is rare in text, with its top bit set or clear. */
#define WINDOW(byte) ((uintptr_t)(byte) << WIDE_WINDOW_SHIFT)
static const uintptr_t windows[] = { WINDOW(0x17), WINDOW(0x15), WINDOW(0x16), WINDOW(0x0e),
                                     WINDOW(0x12) };

/* With 42 bits of address only one TiB is sure to be free. With 39 there is none, and the window is
 * narrow: the larger regions have a sixteenth of the room. */
#define LOW_WINDOW WINDOW(1)
#define NARROW_WINDOW ((uintptr_t)1 << NARROW_WINDOW_SHIFT)
#define NARROWED_FROM GIB

/* Valgrind cannot reserve this much, and grants a high address only when told to. */
static bool under_valgrind;

/* Changed under LOCK_WINDOW. */
static struct {
    atomic_bool placed; /* publishes `starts` */
    bool tight, narrow;
    bool was_refused; /* the kernel would not promise more memory */
    /* In pages, because this structure is itself scanned for pointers. */
    size_t starts[REGION_COUNT];
    _Atomic size_t committed[REGION_COUNT]; /* bytes; publishes the mapping */
} window;

static bool is_narrow(void)
{
    return ADDRESS_BITS_LEAST <= WIDE_WINDOW_SHIFT && window.narrow;
}

static size_t capacity_of(int name)
{
    bool is_cut = is_narrow() && capacities[name] >= NARROWED_FROM;
    return capacities[name] >> (is_cut ? WIDE_WINDOW_SHIFT - NARROW_WINDOW_SHIFT : 0);
}

static bool map_at(uintptr_t start, size_t size, int protection)
{
    int placement = under_valgrind ? MAP_FIXED : MAP_FIXED_NOREPLACE;
    long placed = raw_syscall(SYS_mmap, start, size, protection, OWN_MAPPING | placement, -1, 0);
    /* An emulator may take the place for a hint. */
    if (placed > 0 && placed != (long)start)
        raw_syscall(SYS_munmap, placed, size);
    return placed == (long)start;
}

static bool is_limited(int resource)
{
    struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
    raw_syscall(SYS_prlimit64, 0, resource, NULL, &limit);
    return limit.rlim_cur != RLIM_INFINITY;
}

/* Byte 4 of the first addresses. A run of equal or slowly rising bytes, as in the tables of size
 * classes, looks like a pointer whose byte 4 is next to its byte 5: start above those, or well
 * below. */
static uintptr_t fourth_byte(uintptr_t window_start, uint64_t bits)
{
    uintptr_t step = 1 + bits % 26;
    return step + 3 < window_start >> WIDE_WINDOW_SHIFT ? step : step + 5;
}

/* An int stored over half of a stale pointer points just above a 4 GiB boundary: start well
 * past. */
static uintptr_t random_place_in(uintptr_t window_start)
{
    /* The kernel's random bytes are also glibc's secrets, so few bits of the mixture may show. */
    const uint64_t *seed = (const uint64_t *)getauxval(AT_RANDOM);
    uint64_t words[2] = { (uintptr_t)&seed, clock_now() };
    for (size_t i = 0; seed && i < COUNT_OF(words); i++)
        words[i] ^= word_at((uintptr_t)(seed + i));
    uint64_t bits = (words[0] + words[1]) * 0x9e3779b97f4a7c15U >> 32;
    uintptr_t step = is_narrow() ? bits % 2 : fourth_byte(window_start, bits);
    return window_start + step * 4 * GIB + 256 * MIB + (bits >> 8) % 256 * 2 * MIB;
}

static uintptr_t reserve_window(const uintptr_t *choices, size_t count, size_t size)
{
    if (!under_valgrind && !is_limited(RLIMIT_AS) && !is_limited(RLIMIT_DATA) &&
        !emulator_is_present())
        for (size_t choice = 0; choice < count; choice++) {
            uintptr_t start = random_place_in(choices[choice]);
            if (map_at(start, size, PROT_NONE))
                return start;
        }
    window.tight = true;
    return random_place_in(choices[0]);
}

static void place_regions(void)
{
    under_valgrind = RUNNING_ON_VALGRIND;
    bool has_room = under_valgrind || address_space_reaches(windows[0] + LOW_WINDOW);
    window.narrow = !has_room && !address_space_reaches(2 * LOW_WINDOW);
    size_t total = 0;
    for (int name = 0; name < REGION_COUNT; name++)
        total += capacity_of(name);
    const uintptr_t low = is_narrow() ? NARROW_WINDOW : LOW_WINDOW;
    uintptr_t start = has_room ? reserve_window(windows, COUNT_OF(windows), total)
                               : reserve_window(&low, 1, total);
    /* gdb would write all of the reservation into a core file. */
    if (!window.tight)
        raw_syscall(SYS_madvise, start, total, MADV_DONTDUMP);
    for (int name = 0; name < REGION_COUNT; start += capacity_of(name++))
        window.starts[name] = start >> PAGE_SHIFT;
    atomic_store(&window.placed, true);
}

static uint64_t window_enter(void)
{
    if (!window.placed)
        locks_init();
    uint64_t mask = lock_take_blocking(LOCK_WINDOW, ALL_SIGNALS);
    if (!window.placed)
        place_regions();
    return mask;
}

static uintptr_t start_of(enum region_name name)
{
    return window.starts[name] << PAGE_SHIFT;
}

void *region_start(enum region_name name)
{
    if (UNLIKELY(!atomic_load_explicit(&window.placed, memory_order_acquire)))
        lock_give_unblocking(LOCK_WINDOW, window_enter());
    return (void *)start_of(name);
}

size_t region_capacity(enum region_name name)
{
    region_start(name);
    return capacity_of(name);
}

struct range region_committed(enum region_name name)
{
    uintptr_t start = (uintptr_t)region_start(name);
    return (struct range){ start, start + window.committed[name] };
}

static bool extend(enum region_name name, size_t size)
{
    size_t committed = window.committed[name];
    if (size <= committed)
        return true;
    uintptr_t start = start_of(name) + committed;
    int access = PROT_READ | PROT_WRITE;
    if (!window.tight)
        raw_syscall(SYS_madvise, start, size - committed, MADV_DODUMP);
    if (window.tight ? !map_at(start, size - committed, access)
                     : raw_syscall(SYS_mprotect, start, size - committed, access) != 0)
        return false;
    window.committed[name] = size;
    return true;
}

bool region_commit(enum region_name name, size_t size)
{
    if (size <= window.committed[name])
        return true;
    if (size > region_capacity(name))
        return false;
    uint64_t mask = window_enter();
    bool extended = extend(name, align_up(size, 64 * KIB));
    STORE_RELAXED(window.was_refused, window.was_refused || !extended);
    lock_give_unblocking(LOCK_WINDOW, mask);
    return extended;
}

static void fault_in_huge_page(enum region_name name, size_t offset)
{
    uint64_t start = clock_now();
    raw_syscall(SYS_madvise, start_of(name) + offset, HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    raw_syscall(SYS_madvise, start_of(name) + offset, PAGE_BYTES, MADV_POPULATE_WRITE);
    if (clock_now() - start > HUGE_FAULT_TIME_MOST)
        STORE_RELAXED(huge_pages_end, offset + HUGE_PAGE_BYTES);
}

static void insist_on_huge_page(uintptr_t start)
{
    raw_syscall(SYS_madvise, start, PAGE_BYTES, MADV_POPULATE_WRITE);
    stays_huge = memory_make_huge(start);
}

bool region_commit_dense(enum region_name name, size_t size)
{
    if (size <= window.committed[name])
        return true;
    if (size <= HUGE_PAGES_FROM || window_is_tight() || !HUGE_PAGES_ARE_USEFUL)
        return region_commit(name, size);
    size_t end = align_up(size, HUGE_PAGE_BYTES);
    if (!region_commit(name, end))
        return false;
    if (end <= huge_pages_end)
        fault_in_huge_page(name, end - HUGE_PAGE_BYTES);
    else if (stays_huge)
        insist_on_huge_page(start_of(name) + end - HUGE_PAGE_BYTES);
    return true;
}

void region_stay_huge(void)
{
    stays_huge = true;
}

void region_populate(enum region_name name, size_t offset, size_t size)
{
    if (offset >= POPULATE_FROM && (offset < HUGE_PAGES_FROM || !HUGE_PAGES_ARE_USEFUL ||
                                    offset >= LOAD_RELAXED(huge_pages_end)))
        raw_syscall(SYS_madvise, start_of(name) + offset, size, MADV_POPULATE_WRITE);
}

struct range window_range(void)
{
    return (struct range){ (uintptr_t)region_start(0),
                           start_of(REGION_COUNT - 1) + capacity_of(REGION_COUNT - 1) };
}

bool window_owns(struct range mapping)
{
    struct range whole = window_range();
    if (mapping.start < whole.start || mapping.end > whole.end)
        return false;
    /* The program may have mapped something of its own in the gaps of a tight window. */
    for (int name = 0; name < REGION_COUNT; name++)
        if (range_contains(region_committed((enum region_name)name), mapping.start))
            return true;
    return !window_is_tight();
}

const char *window_tightness_reason(void)
{
    return emulator_is_present() ? "the program runs under an emulator"
                                 : "the address space is limited or locked";
}

bool window_is_tight(void)
{
    return LOAD_RELAXED(window.tight);
}

bool window_was_refused(void)
{
    return LOAD_RELAXED(window.was_refused);
}

void window_tighten(void)
{
    uint64_t mask = window_enter();
    for (int name = 0; name < REGION_COUNT && !window.tight; name++) {
        size_t committed = window.committed[name];
        raw_syscall(SYS_munmap, start_of((enum region_name)name) + committed,
                    capacity_of(name) - committed);
    }
    STORE_RELAXED(window.tight, true);
    lock_give_unblocking(LOCK_WINDOW, mask);
}
