#ifndef BESOM_OS_CGROUP_H
#define BESOM_OS_CGROUP_H

#include <stddef.h>

/* The lowest memory limit on this process's control group and those above it, in version 1 or 2,
 * or SIZE_MAX. `membership` is normally /proc/self/cgroup, and `root` /sys/fs/cgroup. */
size_t cgroup_memory_limit(const char *membership, const char *root);

/* How many more bytes those groups can take; and the same with the machine's own memory. */
size_t cgroup_memory_room(const char *membership, const char *root);
size_t memory_room(void);

struct cgroup_tasks {
    size_t limit, room; /* the least of any group, or SIZE_MAX */
};

/* The same for the number of threads and processes. */
struct cgroup_tasks cgroup_task_limit(const char *membership, const char *root);

#endif
