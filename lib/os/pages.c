#include "os/pages.h"

#include "arch/processor.h"
#include "base/message.h"
#include "os/emulator.h"
#include "os/proc_text.h"
#include "os/sandbox.h"

#include <errno.h>
#include <string.h>

/* Less than this is quicker to copy than to remap, and would only add mappings. */
#define REMAPPED_BYTES_LEAST MIB

bool memory_would_be_granted(size_t size)
{
    long trial =
        raw_syscall(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (trial > 0)
        raw_syscall(SYS_munmap, trial, size);
    return trial > 0;
}

bool memory_is_strictly_charged(void)
{
    char policy[2];
    return proc_read_start("/proc/sys/vm/overcommit_memory", policy, sizeof policy) &&
           policy[0] == '2';
}

bool memory_discard(void *start, size_t size)
{
    return !emulator_is_present() && raw_syscall(SYS_madvise, start, size, MADV_DONTNEED) == 0;
}

static uintptr_t middle_of(struct range pages)
{
    return pages.start + align_down(range_size(pages) / 2, PAGE_BYTES);
}

/* The kernel refuses a whole call for one sealed page, so this closes in on each by halves. It
 * visits what it could not replace, and returns the worst error: EPERM is the mildest. */
static long replace(struct range pages, void (*refused)(struct range pages))
{
    long result = raw_syscall(SYS_mmap, pages.start, range_size(pages), PROT_READ | PROT_WRITE,
                              OWN_MAPPING | MAP_FIXED, -1, 0);
    if (result >= 0)
        return 0;
    if (result != -EPERM || range_size(pages) == PAGE_BYTES) {
        if (refused)
            refused(pages);
        return result;
    }
    long lower = replace((struct range){ pages.start, middle_of(pages) }, refused);
    long upper = replace((struct range){ middle_of(pages), pages.end }, refused);
    return lower < upper ? lower : upper;
}

static bool is_zero(uintptr_t start, size_t size)
{
    const char *bytes = (const char *)start;
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static void clear(struct range pages)
{
    for (uintptr_t page = pages.start; page < pages.end; page += PAGE_BYTES)
        if (!is_zero(page, PAGE_BYTES))
            memset((void *)page, 0, PAGE_BYTES);
}

void memory_release(struct range pages)
{
    ASSERT(!range_size(pages) || (pages.start | pages.end) % PAGE_BYTES == 0);
    if (range_size(pages) && !memory_discard((void *)pages.start, range_size(pages)))
        replace(pages, clear);
}

bool memory_unmap(struct range pages)
{
    return raw_syscall(SYS_munmap, pages.start, range_size(pages)) == 0;
}

/* A sealed page was never unmapped. */
bool memory_reacquire(struct range pages)
{
    long error = replace(pages, NULL);
    return !error || error == -EPERM;
}

bool memory_renew(struct range range)
{
    struct range pages = { align_up(range.start, PAGE_BYTES), align_down(range.end, PAGE_BYTES) };
    return range_size(pages) == 0 || replace(pages, NULL) == 0;
}

bool memory_make_huge(uintptr_t start)
{
    enum { ADVICE_COLLAPSE = 25 }; /* older headers lack it */
    return raw_syscall(SYS_madvise, start, HUGE_PAGE_BYTES, ADVICE_COLLAPSE) == 0;
}

/* Reading an untouched page takes no memory. Neighbouring pages go in one call, for speed. */
void memory_copy_sparsely(uintptr_t to, struct range from)
{
    size_t size = range_size(from);
    size_t pending = 0;
    for (size_t done = 0; done < size; done += PAGE_BYTES) {
        size_t piece = size_min(size - done, PAGE_BYTES);
        /* A zero page may hold the zero bytes of a pointer that straddles its edge. */
        size_t first = size_excess(done, sizeof(uintptr_t));
        size_t end = size_min(done + piece + sizeof(uintptr_t), size);
        if (!is_zero(from.start + first, end - first) || !is_zero(to + done, piece))
            continue;
        memcpy((char *)to + pending, (const char *)from.start + pending, done - pending);
        pending = done + piece;
    }
    memcpy((char *)to + pending, (const char *)from.start + pending, size - pending);
}

/* By way of a place of the kernel's choosing: a move straight there that failed, as it does for a
 * source of several mappings, could leave the destination unmapped under a marker. */
static bool remap(uintptr_t to, struct range from)
{
    size_t size = range_size(from);
    long halfway = syscall_if(ABLE_TO_MOVE_PAGES, SYS_mremap, from.start, size, size,
                              MREMAP_MAYMOVE | MREMAP_DONTUNMAP, 0);
    if (halfway < 0)
        return false;
    if (raw_syscall(SYS_mremap, halfway, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to) < 0) {
        struct range moved = { (uintptr_t)halfway, (uintptr_t)halfway + size };
        memory_renew((struct range){ to, to + size });
        memory_copy_sparsely(to, moved);
        memory_unmap(moved);
    }
    return true;
}

void memory_move(uintptr_t to, struct range from)
{
    if (range_size(from) < REMAPPED_BYTES_LEAST) {
        memory_copy_sparsely(to, from);
        memory_discard((void *)from.start, range_size(from));
    } else if (!remap(to, from)) {
        memory_move(to, (struct range){ from.start, middle_of(from) });
        memory_move(to + (middle_of(from) - from.start),
                    (struct range){ middle_of(from), from.end });
    }
}
