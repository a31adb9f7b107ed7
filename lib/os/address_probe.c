#include "os/address_probe.h"

#include "arch/processor.h"
#include "os/address_space.h"
#include "os/emulator.h"
#include "os/region.h"
#include "os/sandbox.h"

#include <sys/auxv.h>
#include <valgrind/valgrind.h>

/* Lower addresses take a privilege to map, and so to ask about. */
#define LOWEST_USUAL (64 * KIB)

struct probe {
    mapping_list *list;
    bool complete;
};

/* A mapping that is neither shared nor private is refused, but only once its place is found free.
 */
static bool is_all_free(struct probe *probe, struct range range)
{
    long error = raw_syscall(SYS_mmap, range.start, range_size(range), PROT_NONE,
                             MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    probe->complete &= error == -EEXIST || error == -EINVAL || error == -EAGAIN;
    return error != -EEXIST;
}

static bool is_all_taken(struct probe *probe, struct range range)
{
    long error =
        syscall_if(ABLE_TO_PROBE_ADDRESSES, SYS_msync, range.start, range_size(range), MS_ASYNC);
    probe->complete &= !error || error == -ENOMEM;
    return !error;
}

/* The end of the longest leading part of which the test holds. */
static uintptr_t end_of_stretch(struct probe *probe, struct range range,
                                bool (*holds)(struct probe *probe, struct range range))
{
    if (holds(probe, range))
        return range.end;
    while (range_size(range) > PAGE_BYTES) {
        uintptr_t middle = range.start + align_down(range_size(range) / 2, PAGE_BYTES);
        if (holds(probe, (struct range){ range.start, middle }))
            range.start = middle;
        else
            range.end = middle;
    }
    return range.start;
}

static void add_taken(struct probe *probe, struct range range)
{
    while (probe->complete && range_size(range) &&
           (range.start = end_of_stretch(probe, range, is_all_free)) < range.end) {
        struct mapping mapping = { .range = { range.start,
                                              end_of_stretch(probe, range, is_all_taken) },
                                   .protection = PROT_READ | PROT_WRITE,
                                   .type = MAPPING_UNKNOWN };
        probe->complete &= range_size(mapping.range) && VECTOR_PUSH(*probe->list, mapping);
        range.start = mapping.range.end;
    }
}

/* A kernel, an emulator or a filter that answered otherwise would have lost these. */
static bool has_landmarks(const mapping_list *list)
{
    return mappings_find(list, getauxval(AT_RANDOM)) &&
           mappings_find(list, (uintptr_t)mappings_probe);
}

bool mappings_probe(mapping_list *list)
{
    struct probe probe = { list, !RUNNING_ON_VALGRIND && !emulator_is_present() };
    struct range rest = { LOWEST_USUAL, address_space_end() };
    list->count = 0;
    for (int name = 0; name < REGION_COUNT; name++) {
        struct range own = region_committed((enum region_name)name);
        if (!window_is_tight())
            own.end = own.start + region_capacity((enum region_name)name);
        add_taken(&probe, (struct range){ rest.start, own.start });
        rest.start = own.end;
    }
    add_taken(&probe, rest);
    return probe.complete && has_landmarks(list);
}
