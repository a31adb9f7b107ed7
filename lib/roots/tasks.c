#include "roots/tasks.h"

#include "arch/syscall.h"
#include "roots/proc_text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

/* Unlike /proc/self/task, this names the calling thread's process whatever became of main. */
#define TASK_DIRECTORY "/proc/thread-self/../"

/* Bits of the flags in a task's stat file, which is the seventh field after its name. */
enum { FLAG_EXITING = 0x4, FLAG_IO_WORKER = 0x10, FLAG_USER_WORKER = 0x4000, FLAGS_FIELD = 7 };

size_t tasks_count(void)
{
    /* The directory has a link for each thread, besides the usual two. */
    struct stat status = { 0 };
    raw_syscall(SYS_newfstatat, AT_FDCWD, TASK_DIRECTORY, &status, 0);
    return size_excess(status.st_nlink, 2);
}

bool tasks_list(void (*visit)(unsigned thread, void *context), void *context)
{
    return proc_visit_numbers(TASK_DIRECTORY, visit, context);
}

bool task_exists(pid_t process, pid_t thread)
{
    siginfo_t info = { .si_code = SI_QUEUE };
    return raw_syscall(SYS_rt_tgsigqueueinfo, process, thread, 0, &info) != -ESRCH;
}

enum task_kind task_kind_of(pid_t thread)
{
    char path[PROC_PATH_BYTES];
    char text[256];
    proc_path(path, TASK_DIRECTORY, (unsigned)thread, "/stat");
    const char *field = proc_read_start(path, text, sizeof text) ? strrchr(text, ')') : NULL;
    if (field && strncmp(field, ") Z", 3) == 0)
        return TASK_ENDING;
    for (int index = 0; field && index < FLAGS_FIELD; index++)
        field = strchr(field + 1, ' ');
    uint64_t flags = field ? proc_parse_decimal(field + 1) : 0;
    if (flags & FLAG_EXITING)
        return TASK_ENDING;
    return flags & (FLAG_IO_WORKER | FLAG_USER_WORKER) ? TASK_KERNEL_WORKER : TASK_ORDINARY;
}

static void store_value(uint64_t value, void *destination)
{
    *(uint64_t *)destination = value;
}

bool task_has_pending_signal(pid_t thread, int number)
{
    char path[PROC_PATH_BYTES];
    uint64_t pending = 0;
    proc_path(path, TASK_DIRECTORY, (unsigned)thread, "/status");
    proc_visit_labelled(path, "\nSigPnd:", store_value, &pending);
    return pending >> (number - 1) & 1;
}
