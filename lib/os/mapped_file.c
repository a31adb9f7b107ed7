#include "os/mapped_file.h"

#include "arch/syscall.h"
#include "os/mappings.h"
#include "os/proc_text.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#define ESCAPED_NEWLINE "\\012"

static char path[PATH_MAX];

static char *append_hexadecimal(char *end, uintptr_t number)
{
    if (number >= 16)
        end = append_hexadecimal(end, number / 16);
    *end = "0123456789abcdef"[number % 16];
    return end + 1;
}

static void read_link(struct range pages)
{
    char link[PROC_PATH_BYTES] = "";
    char *end = append_hexadecimal(stpcpy(link, "/proc/self/map_files/"), pages.start);
    append_hexadecimal(stpcpy(end, "-"), pages.end);
    long length = raw_syscall(SYS_readlinkat, AT_FDCWD, link, path, sizeof path - 1);
    path[length > 0 ? length : 0] = '\0';
}

static void copy_name_if_holding(char *line, void *address)
{
    if (!range_contains(mapping_parse(line).range, (uintptr_t)address))
        return;
    char *end = path;
    for (const char *name = mapping_name(line); *name && end < path + sizeof path - 1;) {
        bool is_newline = strncmp(name, ESCAPED_NEWLINE, strlen(ESCAPED_NEWLINE)) == 0;
        *end++ = (char)(is_newline ? '\n' : *name);
        name += is_newline ? strlen(ESCAPED_NEWLINE) : 1;
    }
    *end = '\0';
}

/* The links are gone once the main thread has ended. The list takes time for every mapping. */
char *mapped_file_path(struct range pages)
{
    static char lines[4 * PATH_MAX];
    read_link(pages);
    if (!path[0])
        file_visit_lines_in(lines, sizeof lines, "/proc/thread-self/maps", copy_name_if_holding,
                            (void *)pages.start);
    return path[0] == '/' ? path : NULL;
}
