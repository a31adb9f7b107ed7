#include "os/cgroup.h"

#include "os/proc_text.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct search {
    const char *root;
    const char *controller; /* and its folder in version 1 */
    void (*read_group)(struct search *search, const char *folder);
    size_t limit, room;
};

static void parse_number(char *line, void *number)
{
    if (*line >= '0' && *line <= '9')
        *(size_t *)number = strtoull(line, NULL, 10);
}

/* SIZE_MAX if it holds none. */
static size_t read_number(const char *folder, const char *file)
{
    char path[PATH_MAX];
    size_t number = SIZE_MAX;
    if (snprintf(path, sizeof path, "%s/%s", folder, file) < PATH_MAX)
        file_visit_lines(path, parse_number, &number);
    return number;
}

static void read_memory(struct search *search, const char *folder)
{
    static const char *const files[] = { "memory.high", "memory.max", "memory.limit_in_bytes" };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        size_t limit = read_number(folder, files[i]);
        search->limit = size_min(search->limit, limit ? limit : SIZE_MAX);
    }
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

struct cgroup_tasks cgroup_task_limit(const char *membership, const char *root)
{
    struct search found = run(membership, (struct search){ root, "pids", read_tasks, 0, 0 });
    return (struct cgroup_tasks){ found.limit, found.room };
}
