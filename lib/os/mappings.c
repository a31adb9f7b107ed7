#include "os/mappings.h"

#include "arch/processor.h"
#include "arch/syscall.h"
#include "os/emulator.h"
#include "os/own_files.h"
#include "os/proc_text.h"

#include <string.h>
#include <sys/mman.h>
#include <valgrind/valgrind.h>

struct reading {
    mapping_list *list;
    bool complete;
    bool saw_own_stack;
    bool has_swap, has_private; /* of the last mapping */
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_memory(const char *name)
{
    static const char *const prefixes[] = {
        "[",     "/dev/zero",      "/dev/shm/",       "/memfd:",
        "/SYSV", "/anon_hugepage", "/dev/hugepages/", "/secretmem"
    };
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(name, prefixes[i]))
            return true;
    return *name == '\0';
}

static enum mapping_type type_of(const char *name, bool shared)
{
    if (*name == '\0' && !shared)
        return MAPPING_ANONYMOUS;
    if (starts_with(name, "[v") || starts_with(name, "[uprobes") || starts_with(name, "/sys/") ||
        starts_with(name, "/proc/bus/") || (starts_with(name, "/dev/") && !is_memory(name)))
        return MAPPING_SPECIAL;
    if (starts_with(name, "[io_uring]"))
        return MAPPING_RING;
    if (shared)
        return is_memory(name) ? MAPPING_SHARED_MEMORY : MAPPING_SHARED_FILE;
    return *name == '[' ? MAPPING_ANONYMOUS : MAPPING_PRIVATE_FILE;
}

/* The fields before the name have neither of these. */
const char *mapping_name(const char *line)
{
    return line + strcspn(line, "/[");
}

struct mapping mapping_parse(const char *line)
{
    struct mapping mapping = { 0 };
    mapping.range.start = proc_parse_number(&line, 16);
    line++;
    mapping.range.end = proc_parse_number(&line, 16);
    line++;
    mapping.protection =
        (uint8_t)((line[0] == 'r' ? PROT_READ : 0) | (line[1] == 'w' ? PROT_WRITE : 0) |
                  (line[2] == 'x' ? PROT_EXEC : 0));
    const char *name = mapping_name(line);
    mapping.type = type_of(name, line[3] == 's');
    mapping.can_be_opened =
        *name == '/' && !starts_with(name, "/dev/zero") && !starts_with(name, "/SYSV");
    return mapping;
}

/* Valgrind lives in the same process, and its tables point to every block. */
static bool belongs_to_valgrind(const struct mapping *mapping)
{
    const struct range program = { 0x58000000, 0x5c000000 };
    const struct range tables = { 0x1002000000, 0x2000000000 };
    return RUNNING_ON_VALGRIND &&
           (range_contains(program, mapping->range.start) ||
            (range_contains(tables, mapping->range.start) && mapping->protection & PROT_EXEC));
}

/* One of the lines that follow a mapping's own in smaps. The flags come last. */
static void add_detail(const char *line, struct reading *reading)
{
    bool is_some = !strstr(line, " 0 kB");
    if (starts_with(line, "Swap:"))
        reading->has_swap = is_some;
    if (starts_with(line, "Anonymous:") || strstr(line, "_Hugetlb:"))
        reading->has_private |= is_some;
    if (!starts_with(line, "VmFlags:") || !reading->list->count)
        return;
    struct mapping *mapping = &reading->list->items[reading->list->count - 1];
    bool if_missing = strstr(line, " um");
    mapping->is_pristine =
        mapping->type <= MAPPING_PRIVATE_FILE && !reading->has_private && !reading->has_swap;
    mapping->is_wiped_by_fork = strstr(line, " wf");
    reading->has_private = false;
    mapping->service = strstr(line, " ui") || (if_missing && reading->has_swap) ? SERVED_UNTOLD
                       : if_missing                                             ? SERVED_IF_MISSING
                                                                                : SERVED_NOT;
}

static void add_line(char *line, void *context)
{
    struct reading *reading = context;
    if (*line >= 'A' && *line <= 'Z') {
        add_detail(line, reading);
        return;
    }
    struct mapping mapping = mapping_parse(line);
    if (belongs_to_valgrind(&mapping))
        mapping.type = MAPPING_SPECIAL;
    reading->saw_own_stack |= range_contains(mapping.range, (uintptr_t)reading);
    reading->complete &= VECTOR_PUSH(*reading->list, mapping);
}

/* Before QEMU 8.1 the program's list leaves out a mapping whose parts differ only in being
 * executable. The emulator's own list has it, and mincore fails for all that is not the program's.
 */
static void add_if_missed(char *line, void *context)
{
    mapping_list *list = ((struct reading *)context)->list;
    struct mapping mapping = mapping_parse(line);
    /* NOLINTNEXTLINE(misc-redundant-expression): they differ on some architectures */
    uint8_t answers[PAGE_BYTES_MOST / PAGE_BYTES_LEAST];
    size_t at = 0;
    while (at < list->count && list->items[at].range.end <= mapping.range.start)
        at++;
    if ((at < list->count && list->items[at].range.start < mapping.range.end) ||
        raw_syscall(SYS_mincore, mapping.range.start, PAGE_BYTES, answers) != 0)
        return;
    if (!VECTOR_PUSH(*list, mapping)) {
        ((struct reading *)context)->complete = false;
        return;
    }
    memmove(list->items + at + 1, list->items + at, (list->count - 1 - at) * sizeof mapping);
    list->items[at] = mapping;
}

static bool read_emulated(struct reading *reading)
{
    return emulator_can_list_mappings() && file_visit_lines("/proc/self/maps", add_line, reading) &&
           file_visit_lines("/proc/thread-self/maps", add_if_missed, reading) &&
           reading->complete && reading->saw_own_stack;
}

bool mappings_read(mapping_list *list, bool with_details)
{
    struct reading reading = { .list = list, .complete = true };
    list->count = 0;
    if (emulator_is_present())
        return !with_details && read_emulated(&reading);
    long kept = with_details ? -1 : own_file_kept(OWN_MAPS);
    /* /proc/self/maps reads as empty if it is opened after the main thread has ended. */
    const char *path = with_details ? "/proc/thread-self/smaps" : "/proc/thread-self/maps";
    return (kept >= 0 ? descriptor_visit_lines(kept, add_line, &reading)
                      : file_visit_lines(path, add_line, &reading)) &&
           reading.complete && reading.saw_own_stack;
}

struct mapping *mappings_find(const mapping_list *list, uintptr_t address)
{
    size_t low = 0;
    for (size_t high = list->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (list->items[middle].range.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < list->count && range_contains(list->items[low].range, address) ? &list->items[low]
                                                                                : NULL;
}
