#include "profile/stacks.h"

#include "leaks/backtrace.h"
#include "leaks/modules.h"
#include "leaks/sites.h"
#include "os/proc_text.h"
#include "os/signal_mask.h"
#include "profile/store.h"
#include "profile/timeline.h"

#include <limits.h>
#include <string.h>

PER_PROCESS struct stacks stacks;
PER_PROCESS static uint32_t written_modules;

/* A structure, and then text. */
static bool add_with_text(enum profile_type type, const void *fixed, size_t size, const char *text)
{
    size_t length = strlen(text) + 1;
    char *record = store_add(type, size + length);
    if (record)
        memcpy(mempcpy(record, fixed, size), text, length);
    return record;
}

/* A forked child keeps the name, since a server may have written a title over its arguments. */
static bool add_program(void)
{
    static char arguments[PATH_MAX]; /* too large for a small stack */
    if (!arguments[0] && !proc_read_start("/proc/thread-self/cmdline", arguments, sizeof arguments))
        arguments[0] = '\0';
    return add_with_text(PROFILE_PROGRAM, "", 0, arguments);
}

static bool add_new_modules(void)
{
    for (; written_modules < modules_count(); written_modules++) {
        const struct module *module = module_at(written_modules + 1);
        if (!add_with_text(PROFILE_MODULE, &module->description, sizeof module->description,
                           module->path))
            return false;
    }
    return true;
}

static bool add_stack(const struct site *site)
{
    struct profile_stack *stack =
        add_new_modules()
            ? store_add(PROFILE_STACK, sizeof *stack + site->depth * sizeof *stack->frames)
            : NULL;
    if (!stack)
        return false;
    stack->allocator = site->allocator;
    stack->depth = site->depth;
    for (size_t index = 0; index < site->depth; index++) {
        struct snapshot_frame frame = site_frame(site, index);
        stack->frames[index] = frame.address | (uint64_t)frame.module << PROFILE_MODULE_SHIFT;
    }
    store_publish();
    return VECTOR_PUSH(stacks.records, stack);
}

bool stacks_extend(uint32_t site)
{
    if (!stacks.blank_site || site < stacks.blank_site || store_header->flags & PROFILE_FULL)
        return false;
    uint64_t mask = signal_mask_block(PROGRAM_SIGNALS);
    while (!stack_of_site(site) &&
           add_stack(site_at(stacks.blank_site + (uint32_t)stacks.records.count)))
        continue;
    if (!stack_of_site(site))
        store_header->flags |= PROFILE_FULL;
    if (backtrace_lacks_libunwind())
        store_header->flags |= PROFILE_LACKS_LIBUNWIND;
    if (stacks.records.count >= PROFILE_WHOLE_STACKS_MOST) {
        store_header->flags |= PROFILE_SHORTENED;
        backtrace_keep_frames(PROFILE_SHORT_STACK_FRAMES);
    }
    signal_mask_restore(mask);
    return stack_of_site(site);
}

bool stacks_open(void)
{
    if (!store_open())
        return false;
    timeline_start(store_header);
    backtrace_keep_frames(SNAPSHOT_FRAMES_MOST);
    stacks.blank_site = sites_find(ALLOCATOR_MALLOC, NULL, 0);
    if (add_program() && stacks_extend(stacks.blank_site))
        stacks.blank = stack_of_site(stacks.blank_site);
    return stacks.blank;
}
