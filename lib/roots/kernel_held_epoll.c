/* The flag of a HOLDER_EPOLL entry says that an older registration may share its numbers, so that a
 * change might be meant for that one. That of a doubtful entry says that the kernel confirmed
 * it. */
#include "roots/kernel_held_epoll.h"

#include "arch/syscall.h"
#include "os/proc_text.h"
#include "roots/kernel_held_table.h"

#include <errno.h>
#include <sys/stat.h>

enum { DOUBTS_TOLERATED_LEAST = 64 };

/* Guarded by the table's lock. It follows the cost of settling, which is so spread thin. */
static size_t doubts_tolerated = DOUBTS_TOLERATED_LEAST;

struct survey {
    size_t descriptors;
    bool incomplete;
};

static void confirm(uint64_t value, void *unused)
{
    (void)unused;
    uintptr_t *entry = held_find(HOLDER_EPOLL_DOUBTFUL, value & ADDRESS_MASK);
    if (entry)
        *entry |= HELD_FLAG;
}

/* An epoll instance is among the files that have no type. */
static bool may_be_instance(unsigned descriptor)
{
    struct stat status = { 0 };
    return raw_syscall(SYS_fstat, descriptor, &status) != -EBADF && !(status.st_mode & S_IFMT);
}

static void survey_descriptor(unsigned descriptor, void *context)
{
    struct survey *survey = context;
    char path[PROC_PATH_BYTES];
    survey->descriptors++;
    if (!may_be_instance(descriptor))
        return;
    proc_path(path, "/proc/thread-self/fdinfo/", descriptor, "");
    if (!proc_visit_labelled(path, " data:", confirm, NULL) && may_be_instance(descriptor))
        survey->incomplete = true;
}

static void settle_doubts(void)
{
    struct survey survey = { 0 };
    if (proc_visit_numbers("/proc/thread-self/fd", survey_descriptor, &survey) &&
        !survey.incomplete)
        held_remove_unflagged(HOLDER_EPOLL_DOUBTFUL);
    doubts_tolerated =
        DOUBTS_TOLERATED_LEAST + 2 * (held_count(HOLDER_EPOLL_DOUBTFUL) + survey.descriptors);
}

/* Makes `value` the record, and returns the one before through `previous`. */
static bool replace(const struct epoll_change *change, uintptr_t value, bool shadows,
                    uintptr_t *previous)
{
    uint64_t name = (uint64_t)(uint32_t)change->instance << 32 | (uint32_t)change->target;
    const uintptr_t *entry = held_find(HOLDER_EPOLL, name);
    bool uncertain = entry && (shadows || *entry & HELD_FLAG);
    *previous = entry ? *entry & ADDRESS_MASK : 0;
    held_remove(HOLDER_EPOLL, name);
    return (!uncertain || held_put(HOLDER_EPOLL_DOUBTFUL, *previous, 0)) &&
           (!value ||
            held_put(HOLDER_EPOLL, name, (value & ADDRESS_MASK) | (uncertain ? HELD_FLAG : 0)));
}

bool kernel_held_epoll_begin(struct epoll_change *change)
{
    uintptr_t value = kernel_held_is_pointer(change->value) ? change->value : 0;
    change->previous = 0;
    if (!value && !kernel_held_any(HOLDER_EPOLL))
        return true;
    uint64_t mask = lock_take_blocking(LOCK_KERNEL_HELD, PROGRAM_SIGNALS);
    if (held_count(HOLDER_EPOLL_DOUBTFUL) > doubts_tolerated)
        settle_doubts();
    bool recorded = replace(change, value, change->adds, &change->previous);
    lock_give_unblocking(LOCK_KERNEL_HELD, mask);
    return recorded;
}

/* Another thread may have made a record meanwhile, so what this displaces becomes doubtful. */
bool kernel_held_epoll_undo(const struct epoll_change *change)
{
    if (!change->previous && !kernel_held_is_pointer(change->value))
        return true;
    uintptr_t displaced;
    uint64_t mask = lock_take_blocking(LOCK_KERNEL_HELD, PROGRAM_SIGNALS);
    bool recorded = replace(change, change->previous, true, &displaced);
    lock_give_unblocking(LOCK_KERNEL_HELD, mask);
    return recorded;
}
