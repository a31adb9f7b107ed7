#include "os/descriptor.h"

#include "os/sandbox.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    /* Just under the usual limit of 1024. */
    HIGH_NUMBER = 1000,
    ROOM = 8,
    LOW_NUMBERS = 32,
};

static struct descriptor last, *newest = &last; /* only ever added to */

static long high_number(void)
{
    struct rlimit limit = { 0, 0 };
    raw_syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    return (long)size_min(HIGH_NUMBER, size_excess(limit.rlim_cur, ROOM));
}

void descriptors_prepare(void)
{
    /* The kernel grows the table for the new number before it finds that the old one is closed. */
    if (sandbox_is_known_to_allow(ABLE_TO_GROW_DESCRIPTORS))
        raw_syscall(SYS_dup3, INT_MAX, high_number(), 0);
}

void descriptors_prepare_at_start(void)
{
    static struct descriptor any;
    if (sandbox_is_known_to_allow(ABLE_TO_GROW_DESCRIPTORS))
        descriptors_prepare();
    else if (descriptor_adopt(&any, raw_syscall(SYS_openat, AT_FDCWD, "/", O_PATH | O_CLOEXEC)))
        descriptor_close(&any);
}

bool descriptor_adopt(struct descriptor *descriptor, long number)
{
    if (number < 0)
        return false;
    long lowest = high_number();
    long moved =
        lowest < LOW_NUMBERS ? -1 : raw_syscall(SYS_fcntl, number, F_DUPFD_CLOEXEC, lowest);
    raw_syscall(SYS_close, number);
    struct stat status = { 0 };
    if (moved < 0 || raw_syscall(SYS_fstat, moved, &status) != 0)
        return false;
    descriptor->device = status.st_dev;
    descriptor->inode = status.st_ino;
    /* Last: a thread that saw the number with the old identity would forget it. */
    __atomic_store_n(&descriptor->number, (int)moved, __ATOMIC_RELEASE);
    if (!descriptor->older)
        descriptor->older = __atomic_exchange_n(&newest, descriptor, __ATOMIC_SEQ_CST);
    return true;
}

bool descriptor_is_open(struct descriptor *descriptor)
{
    struct stat status = { 0 };
    if (__atomic_load_n(&descriptor->number, __ATOMIC_ACQUIRE) &&
        (raw_syscall(SYS_fstat, descriptor->number, &status) != 0 ||
         status.st_dev != descriptor->device || status.st_ino != descriptor->inode))
        STORE_RELAXED(descriptor->number, 0);
    return descriptor->number;
}

void descriptor_close(struct descriptor *descriptor)
{
    if (descriptor_is_open(descriptor))
        raw_syscall(SYS_close, descriptor->number);
    STORE_RELAXED(descriptor->number, 0);
}

void descriptors_close_all(void)
{
    for (struct descriptor *descriptor = newest; descriptor; descriptor = descriptor->older)
        if (!descriptor->outlasts_fork)
            descriptor_close(descriptor);
}
