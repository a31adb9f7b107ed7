#include "os/descriptor.h"

#include "os/sandbox.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    /* Just under the usual limit of 1024. */
    HIGH_NUMBER = 1000,
    ROOM = 8,
    LOW_NUMBERS = 32,
    LINES_BYTES = 16384,
};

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
    struct descriptor any = { 0 };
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
    *descriptor = (struct descriptor){ (int)moved, status.st_dev, status.st_ino };
    return true;
}

bool descriptor_is_open(struct descriptor *descriptor)
{
    struct stat status = { 0 };
    if (descriptor->number &&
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

bool descriptor_visit_lines(long file, void (*visit)(char *line, void *context), void *context)
{
    char text[LINES_BYTES];
    size_t kept = 0;
    long count;
    for (long offset = 0;
         (count = raw_syscall(SYS_pread64, file, text + kept, sizeof text - kept, offset)) > 0;
         offset += count) {
        char *end = text + kept + count;
        char *line = text;
        for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));
             line = newline + 1) {
            *newline = '\0';
            visit(line, context);
        }
        kept = size_min((size_t)(end - line), sizeof text / 2);
        memmove(text, line, kept);
    }
    return count == 0;
}

bool file_visit_lines(const char *path, void (*visit)(char *line, void *context), void *context)
{
    long file = raw_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool is_whole = descriptor_visit_lines(file, visit, context);
    raw_syscall(SYS_close, file);
    return is_whole;
}
