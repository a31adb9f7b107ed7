#include "roots/copy.h"

#include "arch/processor.h"
#include "arch/syscall.h"
#include "dirty/dirty.h"
#include "os/lock.h"
#include "os/pagemap.h"
#include "roots/memory.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

/* The kernel's own data lies just below its code. */
#define KERNEL_DATA_BYTES_MOST (16 * PAGE_BYTES)

static atomic_bool has_failed;

bool root_copy_take_failure(void)
{
    return atomic_exchange(&has_failed, false);
}

static struct range until_missing_page(struct range range)
{
    for (uintptr_t page = align_down(range.start, PAGE_BYTES); page < range.end;
         page += PAGE_BYTES) {
        const struct mapping *mapping = mappings_find(root_memory_mappings(), page);
        if (mapping && mapping->service != SERVED_NOT && page_residence(page) != 1)
            return (struct range){ range.start, size_max(page, range.start) };
    }
    return range;
}

/* The kernel will not copy some memory that the process can read, such as memfd_secret's. */
static bool copy_directly(void *to, struct range part, uintptr_t page)
{
    if (!page_can_be_read(page))
        return false;
    memcpy(to, (const void *)part.start, range_size(part));
    return true;
}

static long populate(uintptr_t page)
{
    return raw_syscall(SYS_madvise, page, PAGE_BYTES, MADV_POPULATE_READ);
}

static bool copy_closed(void *to, struct range part, uintptr_t page)
{
    long error = raw_syscall(SYS_mprotect, page, PAGE_BYTES, PROT_READ);
    if (error && error != -EPERM)
        has_failed = true;
    bool is_copied = !error && copy_directly(to, part, page);
    if (!error)
        raw_syscall(SYS_mprotect, page, PAGE_BYTES, PROT_NONE);
    return is_copied;
}

/* Of a mapping that nothing is known of. A page that can be read but not copied may be a device's,
 * which must be left alone, or may hold pointers. One that cannot be read is either no page at all
 * or closed with PROT_NONE, and populating it tells which. */
static bool copy_unknown(void *to, struct range part, uintptr_t page)
{
    long error = populate(page);
    if (error == 0)
        return copy_directly(to, part, page);
    if (error == -EFAULT || error == -ENOMEM || has_failed ||
        getauxval(AT_SYSINFO_EHDR) - page <= KERNEL_DATA_BYTES_MOST)
        return false;
    if (error == -EINVAL && populate(align_down((uintptr_t)&has_failed, PAGE_BYTES)) == 0 &&
        !page_can_be_read(page))
        return copy_closed(to, part, page);
    has_failed = true;
    return false;
}

static bool copy_another_way(void *to, struct range part)
{
    uintptr_t page = align_down(part.start, PAGE_BYTES);
    if (!root_memory_is_probed())
        return copy_directly(to, part, page);
    lock_take(LOCK_OPENING);
    bool is_copied = copy_unknown(to, part, page);
    lock_give(LOCK_OPENING);
    return is_copied;
}

size_t root_copy(void *to, struct range from)
{
    struct range left = dirty_has_rival() ? until_missing_page(from) : from;
    while (left.start < left.end) {
        char *next = (char *)to + (left.start - from.start);
        long copied = memory_copy(next, left);
        struct range part = { left.start,
                              size_min(left.end, align_up(left.start + 1, PAGE_BYTES)) };
        if (copied <= 0 && !copy_another_way(next, part))
            break;
        left.start = copied > 0 ? left.start + (size_t)copied : part.end;
    }
    return left.start - from.start;
}
