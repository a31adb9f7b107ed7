/* Calls that change the process's memory, or the limits on it. */
#include "interpose/handlers.h"

#include "arch/processor.h"
#include "arch/syscall.h"
#include "dirty/dirty.h"
#include "interpose/readable.h"
#include "process/hooks.h"
#include "roots/survey.h"

#include <errno.h>
#include <limits.h>
#include <linux/ioctl.h>
#include <linux/userfaultfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

static struct range pages_at(long start, size_t size)
{
    uintptr_t first = processor_untag((uintptr_t)start);
    return (struct range){ first, first + align_up(size, PAGE_BYTES) };
}

/* A survey can start, or be used, at any moment in between. */
static long call_losing(struct call *call, struct range pages)
{
    survey_note_loss(pages, true);
    long result = call_directly(call);
    survey_note_loss(pages, false);
    return result;
}

/* For calls whose first two arguments are an address and a size. */
long handle_page_change(struct call *call)
{
    process_before_new_mapping();
    process_before_page_change(call_pointer(call, 0), call_size(call, 1));
    long result = call_losing(call, pages_at(call->arguments[0], call_size(call, 1)));
    readable_pages_forget();
    return result;
}

/* It may replace another view, and munmap may remove it. */
long handle_shmat(struct call *call)
{
    long start = call_losing(call, (struct range){ 0, UINTPTR_MAX });
    survey_note_view((struct range){ 0, UINTPTR_MAX });
    return start;
}

long handle_shmdt(struct call *call)
{
    return call_losing(call, (struct range){ 0, UINTPTR_MAX });
}

static long map(struct call *call)
{
    return call_int(call, 3) & MAP_FIXED ? handle_page_change(call) : call_directly(call);
}

/* Whether the new mapping could be kept from merging because its neighbour is watched. One that
 * replaces part of a mapping that is not watched belongs with that. */
static bool may_join_watched(const struct call *call)
{
    int flags = call_int(call, 3);
    return (flags & (MAP_TYPE | MAP_ANONYMOUS | MAP_HUGETLB)) == (MAP_PRIVATE | MAP_ANONYMOUS) &&
           process_tracks_pages() &&
           !(flags & MAP_FIXED &&
             dirty_any_is_unwatched(pages_at(call->arguments[0], call_size(call, 1))));
}

/* It must be watched before its first page is there, or it will never merge. */
static long map_and_watch(struct call *call)
{
    int flags = call_int(call, 3);
    if (flags & MAP_LOCKED && call_pointer(call, 0))
        process_stop_tracking("the program locks its memory");
    call->real.words[call_word_index(call, 3)] = flags & ~MAP_POPULATE;
    long start = map(call);
    if (start == -1)
        return start;
    dirty_watch_with_neighbours(pages_at(start, call_size(call, 1)));
    if ((flags & (MAP_POPULATE | MAP_NONBLOCK)) == MAP_POPULATE)
        raw_syscall(SYS_madvise, start, call_size(call, 1),
                    call_int(call, 2) & PROT_WRITE ? MADV_POPULATE_WRITE : MADV_POPULATE_READ);
    return start;
}

long handle_mmap(struct call *call)
{
    process_before_new_mapping();
    long start = may_join_watched(call) ? map_and_watch(call) : map(call);
    if (start != -1 && call_int(call, 3) & MAP_SHARED)
        survey_note_view(pages_at(start, call_size(call, 1)));
    return start;
}

static long remap(struct call *call)
{
    struct range replaced = call_int(call, 3) & MREMAP_FIXED
                                ? pages_at(call->arguments[4], call_size(call, 2))
                                : (struct range){ 0, 0 };
    survey_note_loss(replaced, true);
    long start = handle_page_change(call);
    survey_note_loss(replaced, false);
    /* With an old size of 0 this is a second view. */
    if (start != -1 && !call_size(call, 1))
        survey_note_view(pages_at(start, call_size(call, 2)));
    return start;
}

/* It fails on a range of several mappings, which watching part of one can make. */
long handle_mremap(struct call *call)
{
    int errno_before = errno;
    if (call_int(call, 3) & MREMAP_FIXED)
        process_before_page_change(call_pointer(call, 4), call_size(call, 2));
    long result = remap(call);
    if (result != -1 || errno != EFAULT || !process_tracks_pages() ||
        !dirty_unwatch(pages_at(call->arguments[0], call_size(call, 1))))
        return result;
    errno = errno_before;
    return remap(call);
}

static bool changes_pages(int advice)
{
    return advice == MADV_GUARD_INSTALL || advice == MADV_DONTFORK || advice == MADV_WIPEONFORK;
}

long handle_madvise(struct call *call)
{
    return changes_pages(call_int(call, 2))
               ? handle_page_change(call)
               : call_losing(call, pages_at(call->arguments[0], call_size(call, 1)));
}

/* The descriptor may name this process. If it does not, some blocks are only read more slowly. */
long handle_process_madvise(struct call *call)
{
    const struct iovec *ranges = call_pointer(call, 1);
    size_t count = call_size(call, 2);
    if (!changes_pages(call_int(call, 3)) || count > IOV_MAX ||
        !memory_is_readable(ranges, count * sizeof *ranges))
        return call_losing(call, (struct range){ 0, UINTPTR_MAX });
    for (size_t index = 0; index < count; index++)
        process_before_page_change(ranges[index].iov_base, ranges[index].iov_len);
    long result = call_directly(call);
    readable_pages_forget();
    return result;
}

long handle_userfaultfd(struct call *call)
{
    process_before_own_faults();
    return call_directly(call);
}

/* A userfaultfd can also come from its device, or from an inline system call. */
long handle_ioctl(struct call *call)
{
    unsigned request = (unsigned)call_int(call, 1);
    if (UNLIKELY(request == _IO(UFFDIO, 0) || request == UFFDIO_API || request == UFFDIO_REGISTER))
        process_before_own_faults();
    return call_blocking(call);
}

static long set_limit(struct call *call, int resource, const struct rlimit *limit)
{
    if ((resource == RLIMIT_AS || resource == RLIMIT_DATA) && limit &&
        (!memory_is_readable(limit, sizeof *limit) || limit->rlim_cur != RLIM_INFINITY))
        process_before_address_limit();
    return call_directly(call);
}

long handle_setrlimit(struct call *call)
{
    return set_limit(call, call_int(call, 0), call_pointer(call, 1));
}

long handle_prlimit(struct call *call)
{
    return set_limit(call, call_int(call, 1), call_pointer(call, 2));
}

/* Tracking would cause the very faults that the program wants to be rid of. */
long handle_mlockall(struct call *call)
{
    process_stop_tracking("the program locks its memory");
    process_before_address_limit();
    return call_directly(call);
}

INTERPOSE(mprotect, handle_page_change);
INTERPOSE(pkey_mprotect, handle_page_change);
INTERPOSE(munmap, handle_page_change);
INTERPOSE_COUNTED(shmat, 3, handle_shmat);
INTERPOSE_COUNTED(shmdt, 1, handle_shmdt);
INTERPOSE(mmap, handle_mmap);
INTERPOSE(mmap64, handle_mmap);
INTERPOSE(mremap, handle_mremap);
INTERPOSE(madvise, handle_madvise);
INTERPOSE(process_madvise, handle_process_madvise);
INTERPOSE_COUNTED(ioctl, 3, handle_ioctl);
INTERPOSE(setrlimit, handle_setrlimit);
INTERPOSE(setrlimit64, handle_setrlimit);
INTERPOSE(prlimit, handle_prlimit);
INTERPOSE(prlimit64, handle_prlimit);
INTERPOSE(mlockall, handle_mlockall);
