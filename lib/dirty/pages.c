#include "dirty/dirty.h"

#include "arch/processor.h"
#include "heap/heap.h"
#include "os/address_space.h"
#include "os/descriptor.h"
#include "os/pagemap.h"
#include "os/region.h"
#include "os/sandbox.h"
#include "os/signal_mask.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <valgrind/valgrind.h>

/* From Linux 6.7. Older headers lack them. */
enum { FEATURE_PROTECT_UNPOPULATED = 1 << 13, FEATURE_PROTECT_ASYNCHRONOUSLY = 1 << 15 };

#define RIVAL "the program has a userfaultfd of its own"

static struct descriptor faults;      /* the userfaultfd; closing it ends all tracking */
static const char *_Atomic forbidden; /* why; only ever set */
static atomic_bool has_rival;         /* only ever set */

static void forbid(const char *reason)
{
    const char *none = NULL;
    atomic_compare_exchange_strong(&forbidden, &none, reason);
}

static long control(unsigned long request, void *argument)
{
    int file = LOAD_RELAXED(faults.number);
    return file ? raw_syscall(SYS_ioctl, file, request, argument) : -EBADF;
}

/* A descriptor, or a negative error number once tracking has been forbidden for that. */
static long create_faults(void)
{
    struct uffdio_api api = { UFFD_API,
                              FEATURE_PROTECT_UNPOPULATED | FEATURE_PROTECT_ASYNCHRONOUSLY, 0 };
    long file = RUNNING_ON_VALGRIND ? -ENOSYS
                                    : syscall_if(ABLE_TO_TRACK_PAGES, SYS_userfaultfd,
                                                 O_CLOEXEC | UFFD_USER_MODE_ONLY);
    if (file >= 0 && raw_syscall(SYS_ioctl, file, UFFDIO_API, &api) != 0) {
        raw_syscall(SYS_close, file);
        file = -EINVAL;
    }
    if (file == -EINVAL)
        forbid("the kernel cannot do it; that takes Linux 6.7");
    else if (file == -EPERM || file == -EACCES || file == -ENOSYS)
        forbid("userfaultfd is refused, as it is in most containers");
    return file;
}

bool dirty_start_tracking(void)
{
    STORE_RELAXED(heap.on_new_pages, dirty_watch_with_neighbours);
    if (!forbidden && !pagemap_open())
        forbid("the page map in /proc cannot be opened");
    if (!forbidden && !descriptor_is_open(&faults) && !descriptor_adopt(&faults, create_faults()))
        forbid("no descriptor is free");
    return !forbidden;
}

void dirty_try_tracking(void)
{
    long file = forbidden || LOAD_RELAXED(faults.number) ? -1 : create_faults();
    if (file >= 0)
        raw_syscall(SYS_close, file);
}

const char *dirty_tracking_obstacle(void)
{
    return forbidden;
}

bool dirty_is_tracking(void)
{
    return LOAD_RELAXED(faults.number) && !forbidden;
}

void dirty_check_tracking(void)
{
    descriptor_is_open(&faults);
    pagemap_is_open();
}

bool dirty_has_rival(void)
{
    return has_rival;
}

static bool unprotect(struct range pages)
{
    struct uffdio_writeprotect request = { { pages.start, range_size(pages) }, 0 };
    return control(UFFDIO_WRITEPROTECT, &request) == 0;
}

/* It does nothing to what is Besom's already, and fails on what is another's. */
static bool claim(struct range mappings)
{
    struct uffdio_register request = { { mappings.start, range_size(mappings) },
                                       UFFDIO_REGISTER_MODE_WP,
                                       0 };
    long error = control(UFFDIO_REGISTER, &request);
    if (error == -EBUSY) {
        has_rival = true;
        forbid(RIVAL);
    }
    return !error;
}

/* Pages may still look protected from an earlier watch, though they were written since. */
static void start_watching(struct range mappings, void *is_whole)
{
    if (!claim(mappings))
        *(bool *)is_whole = false;
    else if (!unprotect(mappings))
        forbid("the kernel refused to lift a protection");
}

/* The kernel answers these for each mapping, without walking the pages of the others. */
static const struct page_query watched = { .all_of = PAGES_WATCHED };
static const struct page_query unwatched = { .none_of = PAGES_WATCHED };

bool dirty_watch(struct range mappings)
{
    bool is_whole = true;
    return !forbidden && pagemap_scan(mappings, unwatched, start_watching, &is_whole) && is_whole &&
           claim(mappings) && !forbidden;
}

bool dirty_any_is_unwatched(struct range range)
{
    return pagemap_may_have(range, unwatched);
}

static bool any_is_watched(struct range range)
{
    return pagemap_may_have(range, watched);
}

/* No pause may come between the two steps of watching. */
void dirty_watch_with_neighbours(struct range mapping)
{
    if (!dirty_is_tracking() || !pagemap_is_open() ||
        !any_is_watched((struct range){ mapping.start - PAGE_BYTES, mapping.end + PAGE_BYTES }))
        return;
    uint64_t mask = signal_mask_block(ALL_SIGNALS);
    if (descriptor_is_open(&faults))
        start_watching(mapping, &(bool){ true });
    signal_mask_restore(mask);
}

static void let_go(struct range mappings, void *unused)
{
    (void)unused;
    if (claim(mappings))
        control(UFFDIO_UNREGISTER, &(struct uffdio_range){ mappings.start, range_size(mappings) });
}

bool dirty_unwatch(struct range mappings)
{
    if (!dirty_is_tracking() || !descriptor_is_open(&faults) || !pagemap_is_open() ||
        !any_is_watched(mappings))
        return false;
    let_go(mappings, NULL);
    return true;
}

/* Closing would do, were it not that a child which has only just been forked has a copy. A pause
 * opens the descriptors, and cannot come while signals are blocked. */
void dirty_stop_tracking(const char *reason)
{
    static atomic_flag is_stopped; /* lets only one thread close the descriptor */
    uint64_t mask = signal_mask_block(ALL_SIGNALS);
    forbid(reason);
    if (descriptor_is_open(&faults) && pagemap_is_open())
        pagemap_scan((struct range){ 0, address_space_end() }, watched, let_go, NULL);
    if (!atomic_flag_test_and_set(&is_stopped))
        descriptor_close(&faults);
    signal_mask_restore(mask);
}

void dirty_yield_tracking(void)
{
    if (!atomic_exchange(&has_rival, true) || LOAD_RELAXED(faults.number))
        dirty_stop_tracking(RIVAL);
}

bool dirty_harvest_pages(struct range pages, enum harvest harvest, range_visitor *visit,
                         void *context)
{
    struct page_query query = { SCAN_PROTECT, PAGES_WRITTEN, 0, 0 };
    if (harvest != HARVEST_WATCHED)
        query.flags |= SCAN_REQUIRE_TRACKING;
    if (harvest != HARVEST_DENSE) {
        query.any_of = PAGES_PRESENT | PAGES_SWAPPED;
        query.none_of = PAGES_GUARD;
    }
    return !forbidden && pagemap_scan(pages, query, visit, context);
}

void dirty_unprotect(struct range pages)
{
    if (!forbidden)
        unprotect(pages);
}

/* The whole region is watched where it is reserved, so that it stays watched as it grows. */
static bool watch_area(enum region_name name)
{
    struct range area = region_committed(name);
    if (!window_is_tight())
        area.end = area.start + region_capacity(name);
    return range_size(area) == 0 || dirty_watch(area);
}

bool dirty_watch_heap(void)
{
    return dirty_start_tracking() && watch_area(REGION_SMALL_BLOCKS) &&
           watch_area(REGION_LARGE_BLOCKS);
}

void dirty_harvest_heap(struct range pages, range_visitor *visit, void *context)
{
    if (!dirty_harvest_pages(pages, pages.start < heap.large_start ? HARVEST_DENSE : HARVEST_SPARSE,
                             visit, context))
        visit(pages, context);
}
