#include "os/own_files.h"

#include "os/descriptor.h"
#include "os/lock.h"
#include "os/signal_mask.h"

#include <fcntl.h>

/* By the process's name, because a thread's files go dead when it ends. */
static const char *const paths[OWN_FILE_COUNT] = { "/proc/self/maps", "/proc/self/stat" };

static struct descriptor kept[OWN_FILE_COUNT];

static long open_own(size_t file)
{
    return raw_syscall(SYS_openat, AT_FDCWD, paths[file], O_RDONLY | O_CLOEXEC);
}

static void keep(size_t file)
{
    if (!descriptor_is_open(&kept[file]))
        descriptor_adopt(&kept[file], open_own(file));
}

static void drop_if_reachable(size_t file)
{
    long number = open_own(file);
    if (number < 0)
        return;
    raw_syscall(SYS_close, number);
    descriptor_close(&kept[file]);
}

static void change_each(void (*change)(size_t file))
{
    uint64_t mask = lock_take_blocking(LOCK_DESCRIPTORS, ALL_SIGNALS);
    for (size_t file = 0; file < OWN_FILE_COUNT; file++)
        change(file);
    lock_give_unblocking(LOCK_DESCRIPTORS, mask);
}

void own_files_keep(void)
{
    change_each(keep);
}

void own_files_drop_if_reachable(void)
{
    change_each(drop_if_reachable);
}

long own_file_kept(enum own_file file)
{
    return descriptor_is_open(&kept[file]) ? kept[file].number : -1;
}
