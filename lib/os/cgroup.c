#include "os/cgroup.h"

#include "os/proc_text.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

struct search {
    const char *root;
    const char *controller; /* and its folder in version 1 */
    void (*read_group)(struct search *search, const char *folder);
    size_t limit, room;
};

/* SIZE_MAX if it holds none. */
static size_t read_labelled(const char *folder, const char *file, const char *label)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, file) < PATH_MAX
               ? file_read_labelled(path, label)
               : SIZE_MAX;
}

static size_t read_number(const char *folder, const char *file)
{
    return read_labelled(folder, file, "");
}

/* Version 1 writes no limit as a huge one. */
static size_t read_limit(const char *folder)
{
    static const char *const files[] = { "memory.high", "memory.max", "memory.limit_in_bytes" };
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        size_t limit = read_number(folder, files[i]);
        least = size_min(least, limit && limit <= SIZE_MAX / 4 ? limit : SIZE_MAX);
    }
    return least;
}

static void read_memory(struct search *search, const char *folder)
{
    search->limit = size_min(search->limit, read_limit(folder));
}

static size_t read_cache(const char *folder, const char *label)
{
    size_t bytes = read_labelled(folder, "memory.stat", label);
    return bytes == SIZE_MAX ? 0 : bytes;
}

/* The kernel drops cached files before it runs out. */
static void read_memory_room(struct search *search, const char *folder)
{
    size_t limit = read_limit(folder);
    if (limit == SIZE_MAX)
        return;
    size_t used = size_min(read_number(folder, "memory.current"),
                           read_number(folder, "memory.usage_in_bytes"));
    size_t cache = read_cache(folder, "inactive_file") + read_cache(folder, "active_file");
    search->room = size_min(search->room, size_excess(limit + cache, used));
}

static void read_tasks(struct search *search, const char *folder)
{
    size_t limit = read_number(folder, "pids.max");
    if (limit == SIZE_MAX)
        return;
    search->limit = size_min(search->limit, size_max(limit, 1));
    search->room = size_min(search->room, size_excess(limit, read_number(folder, "pids.current")));
}

/* A line is "number:controllers:group", and version 2 names no controller. A container may see its
 * own group mounted as the root, so missing folders are normal. */
static void read_membership(char *line, void *context)
{
    struct search *search = context;
    char *controllers = strchr(line, ':');
    char *group = controllers ? strchr(++controllers, ':') : NULL;
    if (!group)
        return;
    *group++ = '\0';
    if (*controllers && !strstr(controllers, search->controller))
        return;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        char folder[PATH_MAX];
        *end = '\0';
        if (snprintf(folder, sizeof folder, "%s/%s%s", search->root,
                     *controllers ? search->controller : ".", group) < PATH_MAX)
            search->read_group(search, folder);
    }
}

static struct search run(const char *membership, struct search search)
{
    int saved_errno = errno;
    search.limit = search.room = SIZE_MAX;
    file_visit_lines(membership, read_membership, &search);
    errno = saved_errno;
    return search;
}

size_t cgroup_memory_limit(const char *membership, const char *root)
{
    return run(membership, (struct search){ root, "memory", read_memory, 0, 0 }).limit;
}

size_t cgroup_memory_room(const char *membership, const char *root)
{
    return run(membership, (struct search){ root, "memory", read_memory_room, 0, 0 }).room;
}

size_t memory_room(void)
{
    size_t available = file_read_labelled("/proc/meminfo", "MemAvailable:");
    return size_min(size_min(available, SIZE_MAX / KIB) * KIB,
                    cgroup_memory_room("/proc/self/cgroup", "/sys/fs/cgroup"));
}

struct cgroup_tasks cgroup_task_limit(const char *membership, const char *root)
{
    struct search found = run(membership, (struct search){ root, "pids", read_tasks, 0, 0 });
    return (struct cgroup_tasks){ found.limit, found.room };
}
