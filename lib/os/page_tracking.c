#include "os/page_tracking.h"

#include "arch/syscall.h"
#include "os/descriptor.h"
#include "os/pagemap.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <valgrind/valgrind.h>

/* From Linux 6.7. Older headers lack them. */
enum { FEATURE_PROTECT_UNPOPULATED = 1 << 13, FEATURE_PROTECT_ASYNCHRONOUSLY = 1 << 15 };

static struct descriptor faults; /* the userfaultfd; closing it ends all tracking */
static atomic_bool forbidden;    /* only ever set */

static long control(unsigned long request, void *argument)
{
    int file = LOAD_RELAXED(faults.number);
    return file ? raw_syscall(SYS_ioctl, file, request, argument) : -EBADF;
}

static bool open_faults(void)
{
    struct uffdio_api api = { UFFD_API,
                              FEATURE_PROTECT_UNPOPULATED | FEATURE_PROTECT_ASYNCHRONOUSLY, 0 };
    if (descriptor_adopt(&faults, raw_syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY)) &&
        control(UFFDIO_API, &api) == 0)
        return true;
    descriptor_close(&faults);
    return false;
}

bool page_tracking_open(void)
{
    if (!forbidden &&
        (RUNNING_ON_VALGRIND || !pagemap_open() || !(descriptor_is_open(&faults) || open_faults())))
        page_tracking_forbid();
    return !forbidden;
}

bool page_tracking_is_open(void)
{
    return LOAD_RELAXED(faults.number) && !forbidden;
}

void page_tracking_check(void)
{
    descriptor_is_open(&faults);
    pagemap_is_open();
}

void page_tracking_forbid(void)
{
    forbidden = true;
}

void page_tracking_close(void)
{
    descriptor_close(&faults);
}

void page_tracking_reset_after_fork(void)
{
    page_tracking_close();
    pagemap_close();
}

static bool unprotect(struct range pages)
{
    struct uffdio_writeprotect request = { { pages.start, range_size(pages) }, 0 };
    return control(UFFDIO_WRITEPROTECT, &request) == 0;
}

bool page_tracking_watch(struct range mappings)
{
    struct uffdio_register request = { { mappings.start, range_size(mappings) },
                                       UFFDIO_REGISTER_MODE_WP,
                                       0 };
    if (forbidden || control(UFFDIO_REGISTER, &request) != 0)
        return false;
    /* Pages may still look protected from an earlier watch, though they were written since. */
    if (!unprotect(mappings))
        forbidden = true;
    return !forbidden;
}

static void note_found(struct range range, void *found)
{
    (void)range;
    *(bool *)found = true;
}

bool page_tracking_is_watched(struct range mappings)
{
    /* The kernel answers this for each mapping without walking the pages of those that are. */
    bool unwatched = false;
    struct page_query query = { .none_of = PAGES_WATCHED };
    return pagemap_scan(mappings, query, note_found, &unwatched) && !unwatched;
}

bool page_tracking_harvest(struct range pages, enum harvest harvest, range_visitor *visit,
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

void page_tracking_unprotect(struct range pages)
{
    if (!forbidden)
        unprotect(pages);
}
