#include "os/pagemap.h"

#include "arch/processor.h"
#include "os/descriptor.h"
#include "os/emulator.h"
#include "os/lock.h"
#include "os/sandbox.h"
#include "os/signal_mask.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>
#include <valgrind/valgrind.h>

enum { REGIONS_PER_SCAN = 256, NEARBY_PAGES = 32 };

/* Up to this much, reading the entries is too quick for scanning to be worth a trial. */
#define READ_BYTES_MOST (64 * MIB)

struct scan_request {
    uint64_t size, flags, start, end, walk_end, regions, region_count, most_pages;
    uint64_t inverted, all_of, any_of, reported;
};

struct scan_region {
    uint64_t start, end, categories;
};

_Static_assert(sizeof(struct scan_request) == _IOC_SIZE(PAGEMAP_SCAN_REQUEST),
               "the kernel's layout");

/* The bits of an entry that reading the file gives. */
#define ENTRY_PRESENT ((uint64_t)1 << 63)
#define ENTRY_SWAPPED ((uint64_t)1 << 62)
#define ENTRY_FILE ((uint64_t)1 << 61)
#define ENTRY_UNSHARED ((uint64_t)1 << 56)

static struct descriptor pagemap;
static bool is_kept;
static _Atomic uint64_t known_categories; /* 0 until the kernel has been asked */
static atomic_bool lacks_scan;            /* only ever set */

static uint64_t probe_categories(void)
{
    const uint64_t first_categories =
        PAGES_WATCHED | PAGES_WRITTEN | PAGES_FILE | PAGES_PRESENT | PAGES_SWAPPED | PAGES_ZERO;
    struct scan_request request = { .size = sizeof request,
                                    .reported = first_categories | PAGES_GUARD };
    if (RUNNING_ON_VALGRIND)
        return 0;
    if (raw_syscall(SYS_ioctl, pagemap.number, PAGEMAP_SCAN_REQUEST, &request) >= 0)
        return request.reported;
    request.reported = first_categories;
    return raw_syscall(SYS_ioctl, pagemap.number, PAGEMAP_SCAN_REQUEST, &request) >= 0
               ? first_categories
               : 0;
}

bool pagemap_open(void)
{
    if (descriptor_is_open(&pagemap))
        return true;
    if (emulator_is_present())
        return false;
    long number =
        raw_syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
    return descriptor_adopt(&pagemap, number);
}

static bool can_scan(void)
{
    if (lacks_scan || !LOAD_RELAXED(pagemap.number) || !sandbox_allows(ABLE_TO_SCAN_PAGES))
        return false;
    if (known_categories == 0)
        known_categories = probe_categories();
    if (known_categories == 0)
        lacks_scan = true;
    return !lacks_scan;
}

bool pagemap_is_open(void)
{
    return descriptor_is_open(&pagemap);
}

void pagemap_keep_open(void)
{
    uint64_t mask = lock_take_blocking(LOCK_DESCRIPTORS, ALL_SIGNALS);
    is_kept = true;
    pagemap_open();
    lock_give_unblocking(LOCK_DESCRIPTORS, mask);
}

void pagemap_rest(void)
{
    if (!is_kept)
        descriptor_close(&pagemap);
}

static struct scan_request request_for(struct range pages, struct page_query query,
                                       struct scan_region *regions, size_t count)
{
    return (struct scan_request){
        .size = sizeof(struct scan_request),
        .flags = query.flags,
        .start = pages.start,
        .end = pages.end,
        .regions = (uintptr_t)regions,
        .region_count = count,
        .inverted = query.none_of & known_categories,
        .all_of = query.all_of | (query.none_of & known_categories),
        .any_of = query.any_of,
        .reported = query.all_of,
    };
}

/* How many regions it has filled in, or a negative error number. */
static long ask(struct scan_request *request)
{
    int file = LOAD_RELAXED(pagemap.number);
    return file ? raw_syscall(SYS_ioctl, file, PAGEMAP_SCAN_REQUEST, request) : -EBADF;
}

/* Swapped pages go to `visit_swapped`, if that is another visitor. */
static bool scan(struct range pages, struct page_query query, range_visitor *visit,
                 range_visitor *visit_swapped, void *context)
{
    struct scan_region regions[REGIONS_PER_SCAN];
    if (!can_scan())
        return false;
    while (pages.start < pages.end) {
        struct scan_request request = request_for(pages, query, regions, REGIONS_PER_SCAN);
        request.reported |= visit_swapped == visit ? 0 : PAGES_SWAPPED;
        long count = ask(&request);
        if (count < 0 || request.walk_end <= pages.start)
            return false;
        for (const struct scan_region *region = regions; region < regions + count; region++)
            (region->categories & PAGES_SWAPPED ? visit_swapped : visit)(
                (struct range){ region->start, region->end }, context);
        pages.start = request.walk_end;
    }
    return true;
}

bool pagemap_scan(struct range pages, struct page_query query, range_visitor *visit, void *context)
{
    return scan(pages, query, visit, visit, context);
}

bool pagemap_may_have(struct range pages, struct page_query query)
{
    struct scan_region region;
    if (!can_scan())
        return true;
    struct scan_request request = request_for(pages, query, &region, 1);
    request.most_pages = 1;
    return ask(&request) != 0;
}

/* Joins adjacent ranges, so that a pointer across their boundary is seen whole. */
struct joiner {
    struct range pending;
    range_visitor *visit;
    void *context;
    bool takes_files;
};

#define JOINER(visitor, its_context) \
    ((struct joiner){ .visit = (visitor), .context = (its_context) })

static void join_flush(const struct joiner *joiner)
{
    if (range_size(joiner->pending))
        joiner->visit(joiner->pending, joiner->context);
}

static void join(struct range range, void *context)
{
    struct joiner *joiner = context;
    if (range.start != joiner->pending.end) {
        join_flush(joiner);
        joiner->pending.start = range.start;
    }
    joiner->pending.end = range.end;
}

/* The kernel also calls a page swapped that would fault if read: one that is poisoned, and before
 * Linux 6.15 a guard page. */
static void join_if_readable(struct range pages, void *joiner)
{
    for (uintptr_t page = pages.start; page < pages.end; page += PAGE_BYTES)
        if (page_can_be_read(page))
            join((struct range){ page, page + PAGE_BYTES }, joiner);
}

static struct range page_at(uintptr_t first, size_t index)
{
    return (struct range){ first + index * PAGE_BYTES, first + (index + 1) * PAGE_BYTES };
}

static bool read_some(uint64_t *entries, uintptr_t start, size_t count)
{
    int file = LOAD_RELAXED(pagemap.number);
    return file &&
           raw_syscall(SYS_pread64, file, entries, count * sizeof *entries,
                       (start >> PAGE_SHIFT) * sizeof *entries) == (long)(count * sizeof *entries);
}

size_t pagemap_count_unshared(struct range pages)
{
    uint64_t entries[PAGES_PER_READ] = { 0 };
    size_t count = size_min(range_size(pages) >> PAGE_SHIFT, PAGES_PER_READ);
    size_t unshared = 0;
    for (size_t i = read_some(entries, pages.start, count) ? 0 : count; i < count; i++)
        unshared += (entries[i] & (ENTRY_UNSHARED | ENTRY_FILE)) == ENTRY_UNSHARED;
    return unshared;
}

static void join_entries(const uint64_t *entries, struct range pages, range_visitor *join_swapped,
                         struct joiner *joiner)
{
    for (size_t i = 0; i < range_size(pages) >> PAGE_SHIFT; i++)
        if (entries[i] & (ENTRY_PRESENT | ENTRY_SWAPPED) &&
            (!(entries[i] & ENTRY_FILE) || joiner->takes_files))
            (entries[i] & ENTRY_PRESENT ? join : join_swapped)(page_at(pages.start, i), joiner);
}

static bool read_entries(struct range pages, range_visitor *join_swapped, struct joiner *joiner)
{
    uint64_t entries[PAGES_PER_READ];
    for (; pages.start < pages.end; pages.start += PAGES_PER_READ * PAGE_BYTES) {
        struct range some = { pages.start,
                              size_min(pages.end, pages.start + PAGES_PER_READ * PAGE_BYTES) };
        if (!read_some(entries, some.start, range_size(some) >> PAGE_SHIFT))
            return false;
        join_entries(entries, some, join_swapped, joiner);
    }
    return true;
}

/* Each read that follows on from the last is longer. The first takes in a guard page above. */
static const uint64_t *read_ahead(struct pagemap_reader *reader, struct range pages)
{
    if (pages.start < reader->pages.start || pages.end > reader->pages.end) {
        bool follows = pages.start - reader->pages.start <=
                       range_size(reader->pages) + NEARBY_PAGES * PAGE_BYTES;
        size_t count = (range_size(pages) >> PAGE_SHIFT) + 1 +
                       (follows ? 2 * range_size(reader->pages) >> PAGE_SHIFT : 0);
        count = size_min(count, PAGES_PER_READ);
        reader->pages = (struct range){ 0, 0 };
        if (!read_some(reader->entries, pages.start, count))
            return NULL;
        reader->pages = (struct range){ pages.start, pages.start + count * PAGE_BYTES };
    }
    return reader->entries + ((pages.start - reader->pages.start) >> PAGE_SHIFT);
}

static bool visit_written(struct range pages, range_visitor *join_swapped, struct joiner *joiner)
{
    const struct page_query written = { .any_of = PAGES_PRESENT | PAGES_SWAPPED,
                                        .none_of = (joiner->takes_files ? 0 : PAGES_FILE) |
                                                   PAGES_ZERO | PAGES_GUARD };
    bool scans =
        (range_size(pages) > READ_BYTES_MOST || sandbox_is_known_to_allow(ABLE_TO_SCAN_PAGES)) &&
        can_scan();
    bool listed = scans ? scan(pages, written, join, join_swapped, joiner)
                        : read_entries(pages, join_swapped, joiner);
    join_flush(joiner);
    return listed;
}

bool pagemap_visit_private(struct range pages, range_visitor *visit, void *context)
{
    return visit_written(pages, join_if_readable, &JOINER(visit, context));
}

bool pagemap_visit_occupied(struct range pages, range_visitor *visit, void *context)
{
    return visit_written(pages, join, &JOINER(visit, context));
}

bool pagemap_visit_mapped(struct range pages, range_visitor *visit, void *context)
{
    struct joiner joiner = JOINER(visit, context);
    joiner.takes_files = true;
    return visit_written(pages, join, &joiner);
}

bool pagemap_visit_in_order(struct pagemap_reader *reader, struct range pages, bool only_readable,
                            range_visitor *visit, void *context)
{
    struct joiner joiner = JOINER(visit, context);
    range_visitor *join_swapped = only_readable ? join_if_readable : join;
    const uint64_t *entries =
        range_size(pages) - 1 < NEARBY_PAGES * PAGE_BYTES ? read_ahead(reader, pages) : NULL;
    if (!entries)
        return visit_written(pages, join_swapped, &joiner);
    join_entries(entries, pages, join_swapped, &joiner);
    join_flush(&joiner);
    return true;
}

bool swap_is_unused(void)
{
    struct sysinfo system = { 0 };
    return syscall_if(ABLE_TO_ASK_SYSTEM, SYS_sysinfo, &system) == 0 &&
           system.freeswap == system.totalswap;
}

void pages_visit_resident(struct range pages, bool may_be_swapped, range_visitor *visit,
                          void *context)
{
    uint8_t resident[PAGES_PER_READ];
    struct joiner joiner = JOINER(visit, context);
    for (; pages.start < pages.end; pages.start += PAGES_PER_READ * PAGE_BYTES) {
        size_t count = size_min(range_size(pages) >> PAGE_SHIFT, PAGES_PER_READ);
        /* mincore cannot tell a page in swap from one never touched. */
        bool known = emulator_shares_page_size() &&
                     syscall_if(ABLE_TO_ASK_RESIDENCE, SYS_mincore, pages.start, count * PAGE_BYTES,
                                resident) == 0 &&
                     (!may_be_swapped || swap_is_unused());
        for (size_t i = 0; i < count; i++)
            if (!known || resident[i] & 1)
                join(page_at(pages.start, i), &joiner);
    }
    join_flush(&joiner);
}

int page_residence(uintptr_t page)
{
    uint8_t resident = 0;
    return emulator_shares_page_size() &&
                   syscall_if(ABLE_TO_ASK_RESIDENCE, SYS_mincore, page, PAGE_BYTES, &resident) == 0
               ? resident & 1
               : -1;
}

long memory_copy(void *to, struct range from)
{
    struct iovec local = { to, range_size(from) };
    struct iovec remote = { (void *)from.start, range_size(from) };
    long copied = syscall_if(ABLE_TO_COPY, SYS_process_vm_readv, raw_syscall(SYS_gettid), &local, 1,
                             &remote, 1, 0);
    return copied == -EFAULT ? 0 : copied < 0 ? -1 : copied;
}

bool memory_copy_is_allowed(void)
{
    char byte = 0;
    return memory_copy(&byte, (struct range){ (uintptr_t)&byte, (uintptr_t)&byte + 1 }) == 1;
}

/* Requeuing no waiters does nothing but read the word. */
bool page_can_be_read(uintptr_t page)
{
    VALGRIND_DISABLE_ERROR_REPORTING;
    long result = raw_syscall(SYS_futex, page, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, page, 0);
    VALGRIND_ENABLE_ERROR_REPORTING;
    return result != -EFAULT;
}
