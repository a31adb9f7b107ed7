/* Those of libgc's environment variables that have a meaning here. They outrank what the program
 * has set before it starts the collector. */
#include "libgc/layer.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

struct wishes wishes;

static bool is_set(const char *name)
{
    return secure_getenv(name) != NULL;
}

/* A number that may end in K, M or G. 0 if it is not set, or with a warning if it is anything else.
 */
static size_t quantity_in(const char *name)
{
    static const char units[] = "kmg";
    const char *text = secure_getenv(name);
    if (!text)
        return 0;
    char *end;
    size_t number = strtoul(text, &end, 10);
    const char *unit = *end ? strchr(units, tolower((unsigned char)*end)) : NULL;
    unsigned shift = unit ? 10 * (unsigned)(unit - units + 1) : 0;
    end += unit != NULL;
    if (number && !strchr(text, '-') && number <= SIZE_MAX >> shift && !end[strspn(end, " \t\r\n")])
        return number << shift;
    warn_program("besom: %s is ignored, because it is not a positive number\n", (uintptr_t)name);
    return 0;
}

static void open_log(void)
{
    const char *path = secure_getenv("GC_LOG_FILE");
    int file = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644) : -1;
    if (file >= 0)
        GC_set_log_fd(file);
    else if (path)
        warn_program("besom: GC_LOG_FILE is ignored, because %s cannot be opened\n",
                     (uintptr_t)path);
}

void environment_obey(void)
{
    wishes = (struct wishes){ is_set("GC_PRINT_STATS") || is_set("GC_PRINT_VERBOSE_STATS"),
                              is_set("GC_DUMP_REGULARLY"), is_set("GC_ABORT_ON_LEAK") };
    open_log();
    if (is_set("GC_DONT_GC"))
        __atomic_fetch_add(&GC_dont_gc, 1, __ATOMIC_SEQ_CST);
    if (is_set("GC_FIND_LEAK"))
        GC_set_find_leak(true);
    if (is_set("GC_ALL_INTERIOR_POINTERS"))
        GC_set_all_interior_pointers(true);
    const char *unmaps = secure_getenv("GC_FORCE_UNMAP_ON_GCOLLECT");
    if (unmaps)
        GC_set_force_unmap_on_gcollect(strcmp(unmaps, "0") != 0);
    size_t limit = quantity_in("GC_MAXIMUM_HEAP_SIZE");
    if (limit)
        GC_set_max_heap_size(limit);
    pace_want_heap(quantity_in("GC_INITIAL_HEAP_SIZE"));
    size_t divisor = quantity_in("GC_FREE_SPACE_DIVISOR");
    if (divisor)
        GC_set_free_space_divisor(divisor);
    size_t markers = quantity_in("GC_MARKERS");
    if (markers)
        GC_set_markers_count((unsigned)size_min(markers, UINT16_MAX));
}
