#include "twin/obstacles.h"

#include "base/options.h"
#include "heap/shape.h"
#include "os/cgroup.h"
#include "os/proc_text.h"
#include "os/region.h"
#include "os/sandbox.h"
#include "os/task_room.h"
#include "twin/life.h"
#include "weak/annotations.h"
#include "weak/disappearing_links.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <valgrind/valgrind.h>

/* The twin's page tables and its marks take up to this part of the heap's size. */
enum { OWN_MEMORY_SHARE = 12 };

/* Before Linux 5.10, a fork could take a page from under the device that had pinned it. */
static bool kernel_is_too_old(void)
{
    struct utsname system = { 0 };
    raw_syscall(SYS_uname, &system);
    const char *text = system.release;
    uint64_t major = proc_parse_number(&text, 10);
    text++;
    return major < 5 || (major == 5 && proc_parse_number(&text, 10) < 10);
}

static uint64_t identity_of(const char *path)
{
    struct stat status = { 0 };
    raw_syscall(SYS_newfstatat, AT_FDCWD, path, &status, 0);
    return status.st_ino;
}

/* The first child in a PID namespace is its init, and the first in a time namespace fixes its
 * clocks. */
static bool children_get_new_namespace(void)
{
    return identity_of("/proc/thread-self/ns/pid") !=
               identity_of("/proc/thread-self/ns/pid_for_children") ||
           identity_of("/proc/thread-self/ns/time") !=
               identity_of("/proc/thread-self/ns/time_for_children");
}

static bool reads_directly(long file)
{
    struct stat status = { 0 };
    long flags = raw_syscall(SYS_fcntl, file, F_GETFL);
    return flags > 0 && flags & O_DIRECT && (flags & O_ACCMODE) != O_WRONLY &&
           !(raw_syscall(SYS_fstat, file, &status) == 0 && S_ISFIFO(status.st_mode));
}

/* A direct read that is in flight may land in the twin's page: see open(2). */
static const char *descriptor_obstacle(void)
{
    size_t count = file_read_labelled("/proc/thread-self/status", "FDSize:");
    if (count == SIZE_MAX)
        return "/proc cannot be opened";
    for (long file = 0; file < (long)count; file++)
        if (reads_directly(file))
            return "the program reads a file with O_DIRECT";
    return NULL;
}

static const char *system_obstacle(void)
{
    if (!sandbox_allows(ABLE_TO_HAVE_TWIN))
        return "a seccomp filter forbids the calls that a twin needs";
    if (kernel_is_too_old())
        return "the kernel is older than Linux 5.10";
    if (children_get_new_namespace())
        return "the program's next child is to enter a new namespace";
    if (!task_room_allows(1))
        return "the limit on processes is near";
    if (memory_is_strictly_charged() ||
        memory_room() < 2 * TWIN_ROOM_LEAST + heap.occupied / OWN_MEMORY_SHARE)
        return "there is too little memory for a twin";
    return descriptor_obstacle();
}

const char *obstacles_find(void)
{
    if (!options.fork_marking)
        return "fork_marking is off";
    if (RUNNING_ON_VALGRIND || marking.witness)
        return "the marking is being watched";
    if (root_memory_is_probed())
        return "/proc cannot be opened";
    if (disappearing_links_exist() || annotation_signals.has_revealed)
        return "the program has disappearing links or hidden pointers, which it can follow unseen";
    if (shapes_have_procedures())
        return "the program has mark procedures, which only it may run";
    return system_obstacle();
}
