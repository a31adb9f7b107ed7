#include "os/cgroup.h"

#include "os/descriptor.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct search {
    const char *root;
    size_t limit;
};

static void lower_limit(char *line, void *context)
{
    struct search *search = context;
    size_t limit = strtoull(line, NULL, 10);
    if (limit > 0)
        search->limit = size_min(search->limit, limit);
}

/* A container may see its own group mounted as the root, so missing folders are normal. */
static void read_upward(struct search *search, const char *mount, char *group, const char *file)
{
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        char path[PATH_MAX];
        *end = '\0';
        if (snprintf(path, sizeof path, "%s%s%s/%s", search->root, mount, group, file) < PATH_MAX)
            file_visit_lines(path, lower_limit, search);
    }
}

/* A line is "number:controllers:group". Version 2 names no controller. */
static void read_membership(char *line, void *context)
{
    char *controllers = strchr(line, ':');
    char *group = controllers ? strchr(++controllers, ':') : NULL;
    if (!group)
        return;
    *group++ = '\0';
    if (*controllers == '\0') {
        char copy[PATH_MAX];
        (void)snprintf(copy, sizeof copy, "%s", group);
        read_upward(context, "", copy, "memory.high");
        read_upward(context, "", group, "memory.max");
    } else if (strstr(controllers, "memory")) {
        read_upward(context, "/memory", group, "memory.limit_in_bytes");
    }
}

size_t cgroup_memory_limit(const char *membership, const char *root)
{
    int saved_errno = errno;
    struct search search = { root, SIZE_MAX };
    file_visit_lines(membership, read_membership, &search);
    errno = saved_errno;
    return search.limit;
}
