#include "os/task_room.h"

#include "glibc/glibc.h"
#include "os/cgroup.h"
#include "os/sandbox.h"

#include <sys/resource.h>
#include <sys/sysinfo.h>

/* For what libc and other processes start unseen. */
enum { MARGIN = 32, FAR_OFF = 1024 };

/* Estimates that any thread updates, in tasks. */
static struct {
    _Atomic size_t group_limit; /* 0 until it has been read */
    _Atomic size_t group_room;  /* when it was */
    _Atomic long left;          /* beyond the margin, since the last look */
} room;

/* No user and no group has more. Its count wraps at 65536, where limits are larger too. */
static size_t tasks_in_system(void)
{
    struct sysinfo system = { 0 };
    return syscall_if(ABLE_TO_ASK_SYSTEM, SYS_sysinfo, &system) == 0 ? system.procs : SIZE_MAX;
}

void task_room_read_limit(void)
{
    if (room.group_limit == SIZE_MAX ||
        (room.group_limit && sandbox_is_known_to_allow(ABLE_TO_ASK_SYSTEM) &&
         size_excess(room.group_limit, tasks_in_system()) > FAR_OFF))
        return;
    struct cgroup_tasks tasks = cgroup_task_limit("/proc/self/cgroup", "/sys/fs/cgroup");
    if (tasks.limit == SIZE_MAX && room.group_limit)
        return; /* the files have gone out of reach */
    room.group_room = tasks.room;
    room.group_limit = tasks.limit;
}

bool task_room_allows(unsigned count)
{
    /* With one thread, nothing can notice the descriptor. */
    if (!room.group_limit && glibc_is_single_threaded())
        task_room_read_limit();
    struct rlimit user = { 0, 0 };
    raw_syscall(SYS_prlimit64, 0, RLIMIT_NPROC, NULL, &user);
    size_t tasks = tasks_in_system();
    size_t in_group = size_max(size_excess(room.group_limit, tasks), room.group_room);
    size_t in_all = size_min(size_min(size_excess(user.rlim_cur, tasks), in_group), INT32_MAX);
    long left = (long)in_all - MARGIN - (long)count;
    room.left = left;
    return left > 0;
}

bool task_room_take(void)
{
    size_t in_group = room.group_room;
    room.group_room = size_excess(in_group, 1);
    return --room.left > 0;
}
