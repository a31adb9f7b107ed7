#include "os/pagemap.h"

#include "arch/processor.h"
#include "arch/syscall.h"
#include "os/descriptor.h"
#include "os/lock.h"
#include "os/signal_mask.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/ioctl.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>
#include <valgrind/valgrind.h>

enum { REGIONS_PER_SCAN = 256, PAGES_PER_READ = 1024 };

struct scan_request {
    uint64_t size, flags, start, end, walk_end, regions, region_count, most_pages;
    uint64_t inverted, all_of, any_of, reported;
};

struct scan_region {
    uint64_t start, end, categories;
};

#define PAGEMAP_SCAN_REQUEST _IOWR('f', 16, struct scan_request)

/* The bits of an entry that reading the file gives. */
#define ENTRY_PRESENT ((uint64_t)1 << 63)
#define ENTRY_SWAPPED ((uint64_t)1 << 62)
#define ENTRY_FILE ((uint64_t)1 << 61)
#define ENTRY_GUARD ((uint64_t)1 << 58)

static struct descriptor pagemap;
static bool is_kept;
/* Guards those two outside a pause. Held with all signals blocked, so that none can come. */
static struct lock keeping_lock;
static uint64_t known_categories; /* 0 without PAGEMAP_SCAN */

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
    long number =
        raw_syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
    if (!descriptor_adopt(&pagemap, number))
        return false;
    known_categories = probe_categories();
    return true;
}

bool pagemap_is_open(void)
{
    return descriptor_is_open(&pagemap);
}

void pagemap_keep_open(void)
{
    uint64_t mask = signal_mask_block_all();
    lock_acquire(&keeping_lock);
    is_kept = true;
    pagemap_open();
    lock_release(&keeping_lock);
    signal_mask_restore(mask);
}

void pagemap_rest(void)
{
    if (!is_kept)
        pagemap_close();
}

void pagemap_close(void)
{
    keeping_lock.state = LOCK_FREE; /* for the child of a fork */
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
    return file && known_categories ? raw_syscall(SYS_ioctl, file, PAGEMAP_SCAN_REQUEST, request)
                                    : -EBADF;
}

bool pagemap_scan(struct range pages, struct page_query query, range_visitor *visit, void *context)
{
    struct scan_region regions[REGIONS_PER_SCAN];
    while (pages.start < pages.end) {
        struct scan_request request = request_for(pages, query, regions, REGIONS_PER_SCAN);
        long count = ask(&request);
        if (count < 0 || request.walk_end <= pages.start)
            return false;
        for (long i = 0; i < count; i++)
            visit((struct range){ regions[i].start, regions[i].end }, context);
        pages.start = request.walk_end;
    }
    return true;
}

bool pagemap_may_have(struct range pages, struct page_query query)
{
    struct scan_region region;
    struct scan_request request = request_for(pages, query, &region, 1);
    request.most_pages = 1;
    return ask(&request) != 0;
}

/* Joins adjacent ranges, so that a pointer across their boundary is seen whole. */
struct joiner {
    struct range pending;
    range_visitor *visit;
    void *context;
};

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

static void join_page(uintptr_t first, size_t index, struct joiner *joiner)
{
    join((struct range){ first + index * PAGE_BYTES, first + (index + 1) * PAGE_BYTES }, joiner);
}

static bool read_entries(struct range pages, struct joiner *joiner)
{
    uint64_t entries[PAGES_PER_READ];
    int file = LOAD_RELAXED(pagemap.number);
    for (; pages.start < pages.end; pages.start += PAGES_PER_READ * PAGE_BYTES) {
        size_t count = size_min(range_size(pages) >> PAGE_SHIFT, PAGES_PER_READ);
        if (!file || raw_syscall(SYS_pread64, file, entries, count * sizeof *entries,
                                 (pages.start >> PAGE_SHIFT) * sizeof *entries) !=
                         (long)(count * sizeof *entries))
            return false;
        for (size_t i = 0; i < count; i++)
            if (entries[i] & (ENTRY_PRESENT | ENTRY_SWAPPED) &&
                !(entries[i] & (ENTRY_FILE | ENTRY_GUARD)))
                join_page(pages.start, i, joiner);
    }
    return true;
}

bool pagemap_visit_private(struct range pages, range_visitor *visit, void *context)
{
    const struct page_query written = { .any_of = PAGES_PRESENT | PAGES_SWAPPED,
                                        .none_of = PAGES_FILE | PAGES_ZERO | PAGES_GUARD };
    struct joiner joiner = { { 0, 0 }, visit, context };
    bool listed = known_categories ? pagemap_scan(pages, written, join, &joiner)
                                   : read_entries(pages, &joiner);
    join_flush(&joiner);
    return listed;
}

static bool swap_is_unused(void)
{
    struct sysinfo system = { 0 };
    return raw_syscall(SYS_sysinfo, &system) == 0 && system.freeswap == system.totalswap;
}

void pages_visit_resident(struct range pages, bool may_be_swapped, range_visitor *visit,
                          void *context)
{
    uint8_t resident[PAGES_PER_READ];
    struct joiner joiner = { { 0, 0 }, visit, context };
    for (; pages.start < pages.end; pages.start += PAGES_PER_READ * PAGE_BYTES) {
        size_t count = size_min(range_size(pages) >> PAGE_SHIFT, PAGES_PER_READ);
        /* mincore cannot tell a page in swap from one never touched. */
        bool known = raw_syscall(SYS_mincore, pages.start, count * PAGE_BYTES, resident) == 0 &&
                     (!may_be_swapped || swap_is_unused());
        for (size_t i = 0; i < count; i++)
            if (!known || resident[i] & 1)
                join_page(pages.start, i, &joiner);
    }
    join_flush(&joiner);
}

int page_residence(uintptr_t page)
{
    uint8_t resident = 0;
    return raw_syscall(SYS_mincore, page, PAGE_BYTES, &resident) == 0 ? resident & 1 : -1;
}

long memory_copy(void *to, struct range from)
{
    struct iovec local = { to, range_size(from) };
    struct iovec remote = { (void *)from.start, range_size(from) };
    long copied =
        raw_syscall(SYS_process_vm_readv, raw_syscall(SYS_gettid), &local, 1, &remote, 1, 0);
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
